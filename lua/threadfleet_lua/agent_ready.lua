-- Records a started agent's identity and what it offers, unless the session was reset meanwhile.
-- args: session, token, epoch, agent_session?, backend_session?, offers, max_age
-- include: leases
return with_lease(function(session)
  if session.state == "closed" or args.epoch ~= (tonumber(session.epoch) or 0) then return {} end
  -- An id that the backend did not report this time keeps its stored value.
  update_session(session, {
    agent_session = args.agent_session, backend_session = args.backend_session,
    backend_max_age = args.max_age > 0 and args.max_age,
  })
  call("SET", key.offers(session.id), args.offers)
  schedule_expiry(session)
  if session.state == "creating" or session.state == "error" then move_session(session, "idle") end
  return {}
end)
