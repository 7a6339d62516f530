-- Reads the stuck ones of one ZSCAN page of the sessions that have something to show.
-- args: scan
-- Returns: scan, stuck
local STUCK_AFTER = 60000

local function trouble_of(id)
  local saved = call("HMGET", key.delivery(id), "state", "checkpoint")
  local is_readable, ledger = pcall(cjson.decode, saved[1] or "{}")
  local oldest = call("XRANGE", key.events(id), "(" .. (saved[2] or "0-0"), "+", "COUNT", 1)[1]
  local since = oldest and tonumber(string.match(oldest[1], "^%d+")) or now
  if not is_readable then return {reason = "damaged", since = since} end
  for to, stall in pairs(ledger.stalls or {}) do
    if oldest and (stall.denied or (stall.failures and since < now - STUCK_AFTER)) then
      return {reason = stall.denied and "denied" or "unreachable", since = since, to = to}
    end
  end
  if since < now - STUCK_AFTER then return {reason = "late", since = since} end
end

local page, stuck = call("ZSCAN", key.ready, args.scan, "COUNT", 100), {}
local ids = from_pairs(page[2])
-- With every page, since a session moves between the two at each attempt.
for _, id in ipairs(call("ZRANGE", key.delivering, 0, -1)) do ids[id] = true end
for id in pairs(ids) do
  local trouble = trouble_of(id)
  if trouble then
    trouble.session = id
    stuck[#stuck + 1] = trouble
  end
end
return {scan = tostring(page[1]), stuck = stuck}
