-- include: runs, bindings

local function close_session(session, reason, by)
  end_all_runs(session, cancelled("closed", by))
  withdraw_approvals(session)
  report_to_parent(session, "cancelled")
  emit(session, "closed", cjson.encode({reason = reason, by = by}))
  move_session(session, "closed")
  update_session(session, {closed_at = now, origin = session.conversation})
  unbind(session)
  forget_activation(session)
  for _, index in ipairs({key.sessions, key.expiry, key.of_user(session.owner)}) do
    call("ZREM", index, session.id)
  end
  call("ZREM", key.names, unpack(names_of(session)))
  call("SREM", key.of_account(session.account), session.id)
  if session.parent then call("SREM", key.children(session.parent), session.id) end
  call("ZADD", key.closed, now + config.retention, session.id)
  poke(session)
end

local function awaits_children(session)
  for _, id in ipairs(call("SMEMBERS", key.children(session.id))) do
    if call("HEXISTS", key.session(id), "reported") == 0 then return true end
  end
  return session.last_report and call("HGET", key.run(session.last_report), "state") == "queued"
end

-- What follows a run's ending, unless it was a chore or another run is to carry its work on.
local function conclude(session, run, words)
  local state = run.state
  if not (session.parent or session.mode == "oneshot") then return end
  if run.chore or call("EXISTS", key.urgent(session.id)) == 1 then return end
  if state == "completed" and awaits_children(session) then return end
  report_to_parent(session, state, words)
  if session.mode == "oneshot" then
    close_session(session, state == "failed" and "failed" or "finished")
  end
end

local function withdraw_run(session, run, by)
  end_run(session, run, cancelled("withdrawn", by))
  if not session.run and count_queued(session) == 0 then conclude(session, run) end
end
