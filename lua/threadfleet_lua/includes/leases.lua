-- include: closing

-- A lease lasts as long as its worker's deadline, so one heartbeat renews them all.
local function is_alive(worker)
  return (tonumber(call("ZSCORE", key.workers, worker)) or 0) > now
end

-- The lease on the session that `args` names, if `args.token` still holds it.
local function held_lease()
  local token, worker, fence, batch =
    unpack(call("HMGET", key.lease(args.session), "token", "worker", "fence", "batch"))
  if not (token == args.token and is_alive(worker)) then return end
  even_when_full()
  return {fence = fence, batch = batch}
end

local function with_lease(action)
  local lease = held_lease()
  local session = lease and get_session(args.session)
  if not session then return {lease_lost = true} end
  return action(session, lease)
end

local function load_of(worker)
  local slots = call("HGET", key.worker(worker), "slots")
  return slots and call("SCARD", key.held(worker)) / slots
end

local function update_load(worker)
  local share = load_of(worker)
  if share then call("ZADD", key.load, "XX", share, worker) end
end

-- A chore is simply done again, and so is a prompt that is known not to have been sent.
local function continue_first(session, run, is_unsent)
  enqueue(session, "urgent", {
    prompt = (run.chore or is_unsent) and prompt_of(session, run) or stock.continue_prompt,
    chore = run.chore, requester = run.requester, origin = run.origin,
  })
end

-- Instructions that no turn took in become runs of their own, first in line.
local function promote_steers(session)
  for _, entry in ipairs(call("XRANGE", key.steers(session.id), "-", "+")) do
    enqueue(session, "urgent", from_pairs(entry[2]))
    remove_entry(key.steers(session.id), entry[1])
  end
end

-- Only once: a turn that kills each worker that it meets must not tour the fleet.
local function may_continue(run)
  return run.lane ~= "urgent" and (run.chore or config.continue_after_crash)
end

-- The prompt may have reached the agent, so it is never sent again.
local function end_orphaned_run(session, run)
  if session.cancel_reason ~= "steered" and call("DEL", key.steers(session.id)) == 1 then
    emit(session, "notice", stock.steer_lost)
  end
  local ending = failed(stock.worker_lost)
  if session.cancel_reason then
    ending = cancelled(session.cancel_reason, session.cancel_by)
  elseif may_continue(run) then
    ending = cancelled("handover")
    continue_first(session, run)
  end
  end_run(session, run, ending)
  promote_steers(session)
  conclude(session, run)
end

local function drop_lease(id, worker)
  call("DEL", key.lease(id))
  call("SREM", key.held(worker), id)
  update_load(worker)
  local session = get_session(id)
  if not session then return end
  note_session("lease_ended", session, {worker = worker})
  if session.run then end_orphaned_run(session, running_run(session)) end
  withdraw_approvals(session)
  if session.state == "creating" or count_queued(session) > 0 then schedule_activation(session) end
end

local function remove_worker(worker)
  call("ZREM", key.workers, worker)
  call("ZREM", key.load, worker)
  for _, id in ipairs(call("SMEMBERS", key.held(worker))) do drop_lease(id, worker) end
  call("DEL", key.worker(worker), key.held(worker))
end
