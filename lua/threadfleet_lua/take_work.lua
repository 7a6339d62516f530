-- Tells an actor what there is to do, and starts the next run if its agent is ready for it.
-- args: session, token, idle?, ready_at?, approvals
--   `idle`: it could do a chore. `ready_at`: the revision that its idle agent has.
--   `approvals`: the requests that it waits on.
-- Returns: state, epoch, run?, prompt?, cancel_reason?, steers, decisions, grants?, pending?, suspended?
-- include: leases
return with_lease(function(session, lease)
  local work = {decisions = {}, steers = {}, epoch = session.epoch, suspended = session.suspended}

  if session.run then
    work.run, work.cancel_reason = session.run, session.cancel_reason
    -- An idle actor sees a running run only if it has missed the reply that started it.
    if args.idle or args.ready_at then work.prompt = prompt_of(session, running_run(session)) end
    for i, entry in ipairs(call("XRANGE", key.steers(session.id), "-", "+")) do
      work.steers[i] = {id = entry[1], prompt = from_pairs(entry[2]).prompt}
    end
  else
    local run = call("EXISTS", key.paused) == 0 and next_run(session)
    local agent_is_ready = args.ready_at == (tonumber(session.revision) or 0)
    if run and (agent_is_ready or (run.chore and args.idle)) then
      -- The started marker: from here on the prompt may have reached the agent.
      move_run(session, run, "running", {started_at = now})
      if session.state ~= "idle" then move_session(session, "idle") end
      move_session(session, "running",
        {run = run.id, progress = session.progress or (not run.chore and "prompted")})
      if not run.chore then -- The snapshot is behind until it covers this run.
        call("HSET", key.snapshot(session.id), "uncovered", run.id, "outrun_at", lease.fence)
      end
      emit(session, "run_started", cjson.encode({requester = run.requester}), run)
      work.run, work.prompt = run.id, run.prompt
    else
      work.pending = run and run.id or nil
    end
  end

  for _, id in ipairs(args.approvals) do
    local approval = read_hash(key.approval(id))
    if approval and approval.outcome then work.decisions[id] = approval.reply or "-1" end
  end
  work.state, work.grants = session.state, session.grants
  return work
end)
