-- Notes that a turn has begun, so that the snapshot is known to be behind until it covers that run.
-- args: session, token, run
-- include: leases
return with_lease(function(session, lease)
  call("HSET", key.snapshot(session.id), "uncovered", args.run, "outrun_at", lease.fence)
  return {}
end)
