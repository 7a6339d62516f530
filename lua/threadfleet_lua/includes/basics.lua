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
  local set, unset = {}, {}
  for field, value in pairs(fields) do
    if value and value ~= "" then
      copy[field] = value == true and "1" or tostring(value)
      set[#set + 1] = field
      set[#set + 1] = copy[field]
    elseif copy[field] then
      copy[field] = nil
      unset[#unset + 1] = field
    end
  end
  if #set > 0 then call("HSET", name, unpack(set)) end
  if #unset > 0 then call("HDEL", name, unpack(unset)) end
end

local function due_in(index, limit)
  return call("ZRANGEBYSCORE", index, "-inf", now, "LIMIT", 0, limit)
end
