-- Adds blobs to a snapshot, moves its head, and drops blobs that it no longer needs.
-- args: session, token, blobs, budget, drop, in_bucket?, head?, covers?, heir?
--   `covers`: the last run to end before `head` was taken. `heir`: save it for that future session.
-- Returns: full?
-- include: leases, snapshots
local HEIR_PATIENCE = 3600000

local lease = held_lease()
if not lease then return {lease_lost = true} end
local id = args.heir or args.session
if args.heir then call("ZADD", key.heirs, now + HEIR_PATIENCE, id) end
if args.in_bucket then call("HSET", key.snapshot(id), "in_bucket", 1) end
if not add_blobs(id, args.blobs, args.budget) then return {full = true} end
if args.head then
  call("HSET", key.snapshot(id), "head", args.head, "fence", args.heir and 0 or lease.fence)
  if call("HGET", key.snapshot(id), "uncovered") == args.covers then
    call("HDEL", key.snapshot(id), "uncovered")
  end
end
for _, name in ipairs(args.drop) do
  local size = call("HSTRLEN", key.blobs(id), name)
  if call("HDEL", key.blobs(id), name) == 1 then count_snapshot_bytes(id, -size - BLOB_OVERHEAD) end
end
return {}
