-- include: events

local MOST_DECISIONS = 20000

-- `decision`: subject, outcome, by?, rule?
local function record_decision(session, run_id, decision)
  decision.at, decision.session, decision.run = now, session.id, run_id
  call("XADD", key.decisions, "MAXLEN", "~", MOST_DECISIONS, "*", "data", cjson.encode(decision))
  call("XTRIM", key.decisions, "MINID", math.max(now - config.retention, 0))
  call("PEXPIRE", key.decisions, config.retention)
end

-- The request that `args` names, if it is that session's.
local function named_approval()
  local approval = read_hash(key.approval(args.approval))
  return approval and approval.session == args.session and approval or nil
end

-- `approval`: id, kinds, subject, grant, form
local function open_approval(session, run, approval)
  local id = approval.id
  approval.session, approval.run, approval.asked_at = session.id, run and run.id, now
  write_hash(key.approval(id), {}, approval)
  call("SADD", key.open_approvals(session.id), id)
  call("ZADD", key.waiting, "NX", now, session.id)
  note_session("approval_asked", session, {approval = id, run = session.run})
end

-- `decision`: outcome, by?, reply? (JSON, for the worker), summary?
local function settle_approval(session, approval, decision)
  local outcome, by = decision.outcome, decision.by
  local name = key.approval(approval.id)
  write_hash(name, approval, {outcome = outcome, reply = decision.reply, by = by, form = false})
  call("PEXPIRE", name, config.idempotency_ttl)
  call("SREM", key.open_approvals(session.id), approval.id)
  if call("EXISTS", key.open_approvals(session.id)) == 0 then
    call("ZREM", key.waiting, session.id)
  end
  local run = approval.run and read_hash(key.run(approval.run))
  local event = {id = approval.id, outcome = outcome, by = by, answer = decision.summary}
  emit(session, "permission_decided", cjson.encode(event), run)
  record_decision(session, approval.run, {subject = approval.subject, outcome = outcome, by = by})
  note_session("approval_decided", session,
    {approval = approval.id, run = approval.run, outcome = outcome, by = by})
end

local function withdraw_approvals(session)
  for _, id in ipairs(call("SMEMBERS", key.open_approvals(session.id))) do
    settle_approval(session, read_hash(key.approval(id)), {outcome = "withdrawn"})
  end
end
