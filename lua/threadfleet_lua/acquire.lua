-- Gives a session to the worker that runs its current activation job.
-- args: session, job, worker, token
-- Returns: fence | outdated
-- include: leases
even_when_full()
local lease = read_hash(key.lease(args.session))
if lease and lease.token == args.token then return {fence = tonumber(lease.fence)} end
if not is_alive(args.worker) then return {lease_lost = true} end
local session = get_session(args.session)
if lease or not session or session.job ~= args.job then return {outdated = true} end

-- From here on the lease stands for the job. Left in arq's queue, it would hide waiting ones.
forget_activation(session)
local fence = call("HINCRBY", key.session(session.id), "fence", 1)
call("HSET", key.lease(session.id), "worker", args.worker, "token", args.token, "fence", fence,
  "channel", call("HGET", key.worker(args.worker), "channel"))
call("SADD", key.held(args.worker), session.id)
-- Its load already counts the jobs that it was offered, but not those that it found by polling.
call("ZADD", key.load, "XX", "GT", load_of(args.worker), args.worker)
note_session("lease_taken", session, {worker = args.worker, fence = fence})
return {fence = fence}
