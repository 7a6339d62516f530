-- include: events

local TRIM_BATCH = 100

local function stored_at(entry)
  return tonumber(string.match(entry[1], "^%d+"))
end

-- Removes up to `count` of the session's oldest events, and never one past its checkpoint.
local function trim_history(id, count, stored_before)
  local checkpoint = call("HGET", key.delivery(id), "checkpoint") or "0-1"
  local entries = call("XRANGE", key.events(id), "-", checkpoint, "COUNT", count + 1)
  local removed, bytes = {}, 0
  for i, entry in ipairs(entries) do
    if i > count or (stored_before and stored_at(entry) > stored_before) then break end
    removed[i] = entry[1]
    bytes = bytes + #from_pairs(entry[2]).data + ENTRY_BYTES
  end
  if #removed > 0 then
    call("XDEL", key.events(id), unpack(removed))
    call("DECRBY", key.history_bytes, bytes)
  end
  local oldest_left = entries[#removed + 1]
  if oldest_left then
    call("ZADD", key.history, stored_at(oldest_left), id)
  else
    call("ZREM", key.history, id)
  end
end

-- For a purge. Events that were never shown go too, and leave the fleet's count with the rest.
local function drop_history(id)
  call("HSET", key.delivery(id), "checkpoint", "+")
  repeat trim_history(id, TRIM_BATCH) until not call("ZSCORE", key.history, id)
end

-- Trims the fleet's oldest history, a little at a time. Returns whether it had to.
local function shed_history(budget)
  local oldest = call("ZRANGE", key.history, 0, 0, "WITHSCORES")
  if not oldest[1] then return false end
  if (tonumber(call("GET", key.history_bytes)) or 0) > budget then
    trim_history(oldest[1], TRIM_BATCH)
  elseif tonumber(oldest[2]) <= now - config.retention then
    trim_history(oldest[1], TRIM_BATCH, now - config.retention)
  else
    return false
  end
  return true
end
