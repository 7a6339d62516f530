-- Takes a worker out of the fleet without waiting for its deadline.
-- args: worker
-- include: leases
even_when_full()
remove_worker(args.worker)
return {}
