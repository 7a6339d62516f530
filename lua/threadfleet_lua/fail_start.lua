-- Reports that the agent would not start, as the ending of the run that was waiting for it.
-- args: session, token, batch, events, waiting?, error
-- include: output
return with_lease(function(session, lease)
  -- A run that has started is ended by `finish` alone.
  if is_repeat(lease) or session.state == "closed" or session.run then return {} end
  store_output(session, lease)
  local run, ending = next_run(session), failed(args.error)
  if run and (run.id == args.waiting or session.state == "creating") then
    end_run(session, run, ending)
  elseif session.state == "creating" then
    emit(session, "error", args.error)
  end
  update_session(session, {last_error = ending.code})
  move_session(session, "error")
  if run and run.state == "failed" then conclude(session, run) end
  return {}
end)
