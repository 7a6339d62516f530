-- Lists a process that holds no leases as alive for one more lease time, or takes it off the list.
-- args: process (JSON), leaving?
even_when_full()
call("ZREMRANGEBYSCORE", key.processes, "-inf", now)
if args.leaving then
  call("ZREM", key.processes, args.process)
else
  call("ZADD", key.processes, now + config.lease, args.process)
  call("PEXPIRE", key.processes, config.lease)
end
return {}
