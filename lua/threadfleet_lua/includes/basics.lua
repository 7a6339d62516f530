-- What every script starts with.
local args = cjson.decode(ARGV[1])
local call = redis.call

local clock = call("TIME")
local now = clock[1] * 1000 + math.floor(clock[2] / 1000)

-- State changes, returned beside the reply for the caller to log.
local changes = {}

local function note(event, fields)
  fields.event = event
  changes[#changes + 1] = fields
end

local function refuse(reason, details)
  details = details or {}
  details.refused = reason
  return details
end

-- At maxmemory Redis refuses a script's first write if it adds data, and allows all that follow
-- a deletion. Scripts that finish or free something call this first; those that take on work do not.
local function even_when_full()
  call("DEL", key.nothing)
end

local function from_pairs(list)
  local fields = {}
  for i = 1, #list, 2 do
    fields[list[i]] = list[i + 1]
  end
  return fields
end

local function read_hash(name)
  local list = call("HGETALL", name)
  return #list > 0 and from_pairs(list) or nil
end

-- Writes to a hash and to our copy of it. `false` or "" removes a field.
local function write_hash(name, copy, fields)
  local set, count, unset = {}, 0, nil
  for field, value in pairs(fields) do
    if value and value ~= "" then
      value = value == true and "1" or value .. ""
      if value ~= copy[field] then
        copy[field], set[count + 1], set[count + 2], count = value, field, value, count + 2
      end
    elseif copy[field] then
      unset = unset or {}
      copy[field], unset[#unset + 1] = nil, field
    end
  end
  if count > 0 then call("HSET", name, unpack(set)) end
  if unset then call("HDEL", name, unpack(unset)) end
end

local function check_move(moves, from, to)
  local move = from .. " -> " .. to
  assert(string.find(moves, move, 1, true), move)
end

-- The earliest moment in an index.
local function first_in(index)
  return tonumber(call("ZRANGE", index, 0, 0, "WITHSCORES")[2]) or math.huge
end

-- For a reply: the milliseconds until that moment, if it ever comes.
local function time_until(moment)
  return moment < math.huge and math.max(0, moment - now) or nil
end

local function due_in(index, limit, by)
  return call("ZRANGEBYSCORE", index, "-inf", by or now, "LIMIT", 0, limit)
end
