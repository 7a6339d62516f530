#!lua flags=no-writes
-- Reads whole keys of any type. Their values may be binary, so it is sent as it is, without JSON.
-- ARGV: budget, pattern, keys...    It stops once it has `budget` bytes, unless that is 0.
--   Without keys, it reads all that match the pattern.
-- Returns: {key, type, ttl, value} for each
local call = redis.call
local budget = tonumber(ARGV[1])

local read = {
  none = function() return "" end,
  string = function(name) return call("GET", name) end,
  hash = function(name) return call("HGETALL", name) end,
  list = function(name) return call("LRANGE", name, 0, -1) end,
  set = function(name) return call("SMEMBERS", name) end,
  zset = function(name) return call("ZRANGE", name, 0, -1, "WITHSCORES") end,
  stream = function(name)
    local groups = {}
    for i, group in ipairs(call("XINFO", "GROUPS", name)) do groups[i] = {group[2], group[8]} end
    return {call("XRANGE", name, "-", "+"), groups}
  end,
}

local function size(value)
  if type(value) ~= "table" then return #value end
  local total = 0
  for _, part in ipairs(value) do total = total + size(part) end
  return total
end

local names, first = ARGV, 3
if not ARGV[first] then names, first = call("KEYS", ARGV[2]), 1 end
local found, bytes = {}, 0
for i = first, #names do
  local kind = call("TYPE", names[i]).ok
  -- Any other type is a module's.
  local value = read[kind] and read[kind](names[i]) or call("DUMP", names[i])
  found[#found + 1] = {names[i], kind, call("PTTL", names[i]), value}
  bytes = bytes + (budget > 0 and size(value) or 0)
  if bytes > budget then break end
end
return found
