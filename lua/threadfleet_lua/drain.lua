-- Tells a worker to hand its sessions over and take no more.
-- args: worker
-- Returns: found
-- include: leases
even_when_full()
local channel = is_alive(args.worker) and call("HGET", key.worker(args.worker), "channel")
if not channel then return {found = false} end
call("HSET", key.worker(args.worker), "draining", 1)
call("PUBLISH", channel, "drain")
return {found = true}
