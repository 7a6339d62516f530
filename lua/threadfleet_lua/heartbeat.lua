-- Extends a worker's deadline, and with it all its leases. A late worker must take a new id.
-- args: worker, info, joining?, accepting
-- include: leases
even_when_full()
if not (args.joining or is_alive(args.worker)) then return {lease_lost = true} end
call("ZADD", key.workers, now + config.lease, args.worker)
write_hash(key.worker(args.worker), read_hash(key.worker(args.worker)) or {}, args.info)
if args.accepting then
  call("ZADD", key.load, 0, args.worker)
  update_load(args.worker)
else
  call("ZREM", key.load, args.worker)
end
return {}
