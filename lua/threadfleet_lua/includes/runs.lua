-- include: events, inbox, approvals

local function move_run(session, run, state, fields)
  check_move(config.run_moves, run.state, state)
  fields.state = state
  write_hash(key.run(run.id), run, fields)
  note_session("run_" .. state, session, {
    run = run.id, idem = run.idem, code = run.code,
    waited_ms = state == "running" and now - run.queued_at or nil,
    took_ms = run.ended_at and run.started_at and now - run.started_at,
  })
end

local function running_run(session)
  return session.run and read_hash(key.run(session.run))
end

local function cancelled(reason, by)
  local data = cjson.encode({stop_reason = "cancelled", cancel_reason = reason, by = by})
  return {state = "cancelled", type = "done", data = data}
end

local function failed(error)
  return {state = "failed", type = "error", data = error, code = cjson.decode(error).code}
end

local function end_run(session, run, ending)
  local was_running = session.run == run.id
  if was_running then withdraw_approvals(session) end
  move_run(session, run, ending.state, {ended_at = now, code = ending.code})
  remove_entry(lane_of(session.id, run.lane), run.entry)
  emit(session, ending.type, ending.data, run)
  call("PEXPIRE", key.run(run.id), config.idempotency_ttl)
  if was_running then
    touch(session, {run = false, cancel_reason = false, cancel_by = false},
      ending.code and "error" or "idle")
  end
  if ending.code then update_session(session, {last_error = ending.code}) end
end

local function end_all_runs(session, ending)
  call("DEL", key.steers(session.id))
  local run = running_run(session) or next_run(session)
  while run do
    end_run(session, run, ending)
    run = next_run(session)
  end
end

local function request_cancel(session, reason, by)
  -- A person's Stop outranks a steer, and the first Stop keeps its name on the ending.
  if session.cancel_reason ~= "requested" then
    update_session(session, {cancel_reason = reason, cancel_by = by})
  end
  move_session(session, "cancelling")
  poke(session)
end

-- Hands a spawned session's result to the agent that asked for it.
local function report_to_parent(session, state, words)
  local parent = session.parent and get_session(session.parent)
  if not parent or parent.state == "closed" or session.reported then return end
  update_session(session, {reported = true})
  emit(parent, "notice", string.format(stock.child_ended, session.id, state))
  local text = string.format(stock.child_report, session.id, state, words or "")
  local report = {prompt = cjson.encode({text = text}), requester = session.owner}
  update_session(parent, {last_report = enqueue(parent, "inbox", report)})
end
