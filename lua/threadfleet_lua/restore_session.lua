-- Brings one session of a backup to the present. Whatever it had yet to run or show may have been
-- since, so all of that ends unshown, and one notice says so.
-- args: idem, session, taken_at, notices (interrupted, ended)
-- Returns: interrupted
-- include: once, closing, deliveries

-- Buttons in Discord name runs that the backup never saw, so their numbers are skipped.
local QUICKEST_RUN = 10

local function newest_event(id)
  local entry = call("XREVRANGE", key.events(id), "+", "-", "COUNT", 1)[1]
  return entry and entry[1]
end

local function has_unshown(id)
  local checkpoint = call("HGET", key.delivery(id), "checkpoint") or "0-0"
  return call("XRANGE", key.events(id), "(" .. checkpoint, "+", "COUNT", 1)[1] ~= nil
end

local function end_runs(session)
  -- Damaged records must not keep a prompt alive.
  pcall(end_all_runs, session, cancelled("agent"))
  pcall(withdraw_approvals, session)
  call("DEL", key.inbox(session.id), key.urgent(session.id), key.open_approvals(session.id))
  call("ZREM", key.waiting, session.id)
  if session.run then update_session(session, {run = false, state = "idle"}) end
end

local function skip_events(id)
  local newest = newest_event(id) or call("HGET", key.delivery(id), "checkpoint") or "0-0"
  redis.pcall("XGROUP", "DESTROY", key.events(id), GROUP)
  call("XGROUP", "CREATE", key.events(id), GROUP, newest, "MKSTREAM")
  -- With the old state go its unsent messages, and the nonces that they would have had again.
  call("DEL", key.delivery(id))
  call("HSET", key.delivery(id), "folded", newest, "checkpoint", newest)
  call("ZADD", key.history, "NX", now, id)
end

local function is_due(session)
  return (expiry_of(session) or math.huge) <= now
end

return once(function()
  local session = get_session(args.session)
  local had_runs = session.run ~= nil or count_queued(session) > 0
  local interrupted = had_runs or has_unshown(session.id)
  local skipped = math.ceil(math.max(now - args.taken_at, 1) / QUICKEST_RUN)
  update_session(session, {
    job = false, last_run = false, reported = session.parent ~= nil,
    runs = (session.runs or 0) + skipped, fence = (session.fence or 0) + skipped,
  })
  end_runs(session)

  local to = session.parent and not session.conversation and "" or session.conversation or session.origin
  if session.state ~= "closed" then
    -- It may have been used since, so only an age limit can be known to have passed.
    if is_due(session) then touch(session) end
    if is_due(session) then
      close_session(session, "max_age")
    elseif session.awaiting_thread or (had_runs and session.mode == "oneshot") then
      close_session(session, "failed")
    end
  end

  skip_events(session.id)
  if interrupted then
    emit(session, "notice", args.notices[session.state == "closed" and "ended" or "interrupted"], nil, to)
  end
  return {interrupted = interrupted}
end)
