-- Reads the state of the whole fleet, at a cost that grows only with its processes.
-- Returns: workers, processes, sessions, waiting, activations, overdue_deliveries, history_bytes,
--   paused
local OVERDUE = 10000
local workers = {}
for _, id in ipairs(call("ZRANGEBYSCORE", key.workers, now, "+inf")) do
  local worker = read_hash(key.worker(id))
  worker.id, worker.sessions = id, call("SCARD", key.held(id))
  workers[#workers + 1] = worker
end
return {
  workers = workers,
  processes = call("ZRANGEBYSCORE", key.processes, now, "+inf"),
  sessions = call("ZCARD", key.sessions),
  waiting = call("ZCARD", key.waiting),
  activations = call("ZCARD", key.activations),
  overdue_deliveries = call("ZCOUNT", key.ready, "-inf", now - OVERDUE)
    + call("ZCOUNT", key.delivering, "-inf", now - OVERDUE),
  history_bytes = tonumber(call("GET", key.history_bytes)) or 0,
  paused = call("EXISTS", key.paused) == 1,
}
