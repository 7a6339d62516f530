-- include: events

local function open_approval(session, run, id, kinds)
  write_hash(key.approval(id), {}, {
    id = id, session = session.id, run = run and run.id, kinds = kinds, asked_at = now,
  })
  call("SADD", key.open_approvals(session.id), id)
  call("ZADD", key.waiting, "NX", now, session.id)
  note_session("approval_asked", session, {approval = id, run = session.run})
end

local function settle_approval(session, approval, outcome, choice, by)
  local name = key.approval(approval.id)
  write_hash(name, approval, {outcome = outcome, choice = choice, by = by, decided_at = now})
  call("PEXPIRE", name, config.idempotency_ttl)
  call("SREM", key.open_approvals(session.id), approval.id)
  if call("EXISTS", key.open_approvals(session.id)) == 0 then
    call("ZREM", key.waiting, session.id)
  end
  local run = approval.run and read_hash(key.run(approval.run))
  emit(session, "permission_decided", cjson.encode({id = approval.id, outcome = outcome, by = by}), run)
  note_session("approval_decided", session,
    {approval = approval.id, run = approval.run, outcome = outcome, by = by})
end

local function withdraw_approvals(session)
  for _, id in ipairs(call("SMEMBERS", key.open_approvals(session.id))) do
    settle_approval(session, read_hash(key.approval(id)), "withdrawn")
  end
end
