-- Does a bounded share of all that falls due: dead workers, expiry, old history and purging.
-- Returns: next_in?    Milliseconds until more falls due.
-- include: leases, history, deliveries, snapshots
local BATCH = 50
-- How long an activation may go untaken before its thread is told why.
local UNSERVED_AFTER = 3000

local is_full = type(redis.pcall("SET", key.nothing, "", "XX")) == "table"
local next_due = math.huge

-- Does `action` on the members whose moment lies at least `delay` back.
local function each(index, delay, action)
  local first = first_in(index)
  if first + delay <= now then
    even_when_full()
    for _, id in ipairs(due_in(index, BATCH, now - delay)) do action(id) end
    first = first_in(index)
  end
  next_due = math.min(next_due, first + delay)
end

each(key.workers, 0, function(worker)
  note("worker_lost", {worker = worker})
  remove_worker(worker)
end)

each(key.unserved, UNSERVED_AFTER, function(id)
  local session, has_workers = get_session(id), call("EXISTS", key.workers) == 1
  if not session then return call("ZREM", key.unserved, id) end
  -- arq drops a job that fails before it has its lease.
  schedule_activation(session)
  -- A worker with room takes it at its next poll.
  if call("ZCOUNT", key.load, "-inf", "(1") > 0 then return call("ZADD", key.unserved, now, id) end
  call("ZREM", key.unserved, id)
  -- A turn that was handed over is expected to wait for the next worker.
  if call("EXISTS", key.urgent(id)) == 0 then
    emit(session, "notice", has_workers and stock.fleet_full or stock.no_workers)
  end
end)

each(key.expiry, 0, function(id)
  local session = get_session(id)
  if not session then return call("ZREM", key.expiry, id) end
  local at, reason = expiry_of(session)
  if at and at <= now then close_session(session, reason) else schedule_expiry(session) end
end)

each(key.closed, 0, function(id)
  local in_use = call("ZSCORE", key.ready, id) or call("ZSCORE", key.delivering, id)
    or call("EXISTS", key.lease(id)) == 1
  -- At least a second, or a short retention would have the sweeps spin.
  local pause = math.max(1000, math.min(config.retention, 60000))
  if in_use then return call("ZADD", key.closed, now + pause, id) end
  for _, to in ipairs(call("SMEMBERS", key.doubts(id))) do unlock_destination(to, id) end
  drop_history(id)
  drop_snapshot(id)
  call("DEL", key.session(id), key.events(id), key.delivery(id), key.offers(id), key.children(id))
  call("ZREM", key.closed, id)
  call("ZREM", key.heirs, id)
  note("session_purged", {session = id})
end)

each(key.heirs, 0, function(id)
  if not get_session(id) then drop_snapshot(id) end
  call("ZREM", key.heirs, id)
end)

for round = 1, BATCH do
  if is_full then even_when_full() end
  if not shed_history(is_full and 0 or config.history_bytes) then break end
  if round == BATCH then next_due = now end
end
return {next_in = time_until(next_due)}
