-- Stores a run's last output and its ending. A handover puts a run that continues it first in line.
-- args: session, token, batch, run, events, usage?, words?, unsent?, and one of done, error or cut
--   `cut`: why it was cancelled, unless the session knows better.
-- Returns: at_rest?    The actor has nothing to do until it is poked.
-- include: output
return with_lease(function(session, lease)
  local run = read_hash(key.run(args.run))
  -- It has cost this even if a close or a reset has already ended it.
  if run and args.usage and not is_repeat(lease) then
    record_spending(session, run.requester, cjson.decode(args.usage))
  end
  store_output(session, lease, run)
  if session.run ~= args.run then return {} end
  if args.usage then update_session(session, {usage = args.usage}) end
  local ending
  if args.done then
    ending = {state = "completed", type = "done", data = args.done}
    if session.last_error then update_session(session, {last_error = false}) end
  elseif args.error then
    ending = failed(args.error)
  else
    local reason = session.cancel_reason or args.cut
    ending = cancelled(reason, session.cancel_by)
    if reason == "handover" then continue_first(session, run, args.unsent) end
  end
  end_run(session, run, ending)
  promote_steers(session)
  conclude(session, run, args.words)
  return {at_rest = session.state == "idle" and not session.suspended and count_queued(session) == 0}
end)
