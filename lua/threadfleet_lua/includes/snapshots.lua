-- A session's `snapshot` hash has `head`, `fence`, `uncovered`, `outrun_at`, `bytes` and `in_bucket`.

local function count_snapshot_bytes(id, bytes)
  if bytes == 0 then return end
  call("HINCRBY", key.snapshot(id), "bytes", bytes)
  call("INCRBY", key.snapshot_bytes, bytes)
end

-- What a blob takes beside its content: its name, and Redis's own records.
local BLOB_OVERHEAD = 100

local function has_room_for(bytes, budget)
  local memory = call("INFO", "memory")
  local most = tonumber(string.match(memory, "\nmaxmemory:(%d+)")) or 0
  if most > 0 then
    if tonumber(string.match(memory, "used_memory:(%d+)")) + bytes > most * 0.8 then return false end
    budget = math.min(budget, most / 2)
  end
  return (tonumber(call("GET", key.snapshot_bytes)) or 0) + bytes <= budget
end

-- All or none. Returns whether they are stored.
local function add_blobs(id, blobs, budget)
  local bytes = 0
  for name, blob in pairs(blobs) do
    if call("HEXISTS", key.blobs(id), name) == 0 then bytes = bytes + #blob + BLOB_OVERHEAD end
  end
  if bytes > 0 and not has_room_for(bytes, budget) then return false end
  for name, blob in pairs(blobs) do call("HSETNX", key.blobs(id), name, blob) end
  count_snapshot_bytes(id, bytes)
  return true
end

local function drop_snapshot(id)
  local snapshot = read_hash(key.snapshot(id))
  if not snapshot then return end
  if call("DECRBY", key.snapshot_bytes, snapshot.bytes or 0) <= 0 then call("DEL", key.snapshot_bytes) end
  if snapshot.in_bucket then call("SADD", key.snapshot_litter, id) end
  call("UNLINK", key.snapshot(id), key.blobs(id))
end
