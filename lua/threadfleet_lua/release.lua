-- Ends a worker's lease on a session, if it has one. Whatever still waits gets a new activation.
-- args: session, worker
-- include: leases
even_when_full()
if call("HGET", key.lease(args.session), "worker") == args.worker then
  drop_lease(args.session, args.worker)
end
return {}
