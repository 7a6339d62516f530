-- Schedules activations for the most recently used sessions that have no worker.
-- args: count
-- include: activation
for _, id in ipairs(call("ZREVRANGE", key.sessions, 0, args.count - 1)) do
  local session = get_session(id)
  if session and session.state == "idle" and not (session.suspended or session.job) then
    wake(session)
    call("ZREM", key.unserved, id) -- nobody is waiting, so nobody is told of a delay
  end
end
return {}
