-- Asks the running turn to stop or, if none has started, ends the run that is next in line.
-- args: idem, session, by, run?    With `run`, no other run is touched.
-- Returns: run, was_running
-- include: once, closing
even_when_full()
return once(function()
  return with_open_session(function(session)
    local run = running_run(session) or next_run(session)
    if args.run and not (run and run.id == args.run) then return refuse("turn_over") end
    if not run then return refuse("nothing_running") end
    local was_running = session.run ~= nil
    if was_running then
      request_cancel(session, "requested", args.by)
    else
      end_run(session, run, cancelled("requested", args.by))
      conclude(session, run)
    end
    return {run = run.id, was_running = was_running}
  end)
end)
