-- Starts a fresh conversation in the same session. Prompts meant for the old one are cancelled.
-- args: idem, session, by, if_failed?    `if_failed` keeps an old button from wiping a good one.
-- include: once, runs
return once(function()
  return with_open_session(function(session)
    if args.if_failed and session.state ~= "error" then return refuse("moved_on") end
    update_session(session, {
      epoch = (session.epoch or 0) + 1, revision = (session.revision or 0) + 1,
      agent_session = false, backend_session = false, progress = false, usage = false,
      last_error = false, last_run = false,
    })
    end_all_runs(session, cancelled("requested", args.by))
    withdraw_approvals(session)
    if session.state == "error" then move_session(session, "idle") end
    emit(session, "notice", stock.fresh)
    note_session("session_reset", session, {by = args.by})
    touch(session)
    poke(session)
    return {}
  end)
end)
