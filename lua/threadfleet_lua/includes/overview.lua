-- include: inbox, bindings

local function overview(session)
  local binding = binding_of(session) or {}
  if session.state ~= "closed" then
    session.expires_at, session.expires_by = expiry_of(session, binding)
  end
  session.queued = count_queued(session)
  session.approvals = call("SCARD", key.open_approvals(session.id))
  session.worker = call("HGET", key.lease(session.id), "worker") or nil
  session.channel = binding.parent
  session.idle_limit, session.age_limit = binding.idle, binding.max_age
  return session
end
