-- include: leases

local function is_repeat(lease)
  return args.batch <= (tonumber(lease.batch) or 0)
end

-- Stores `args.events` under `args.run`, unless this batch is a repeat or that run has been ended.
local function store_output(session, lease, run)
  if is_repeat(lease) then return end
  call("HSET", key.lease(session.id), "batch", args.batch)
  if session.state == "closed" or (args.run and args.run ~= session.run) then return end
  run = run or (args.run and running_run(session))
  for _, event in ipairs(args.events) do
    if event.ruling then
      record_decision(session, args.run, event.ruling)
    else
      if event.approval then open_approval(session, run, event.approval) end
      emit(session, event.type, event.data, run)
    end
  end
  if run and not run.chore and #args.events > 0 and session.progress == "prompted" then
    update_session(session, {progress = "answered"})
  end
end
