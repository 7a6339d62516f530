-- Saves a projector's progress, acknowledges what has been shown, and reads on or lets go.
-- args: session, token, state, folded, limits?, settled?, shown, read, rest?
--   `shown`: every event up to `folded` is in Discord. `rest`: let go unless there are new events.
-- Returns: now, events, released?
-- include: deliveries, history

local function acknowledge(id)
  repeat
    local ids = {}
    for i, pending in ipairs(call("XPENDING", key.events(id), GROUP, "-", args.folded, READ_BATCH)) do
      ids[i] = pending[1]
    end
    if ids[1] then call("XACK", key.events(id), GROUP, unpack(ids)) end
  until #ids < READ_BATCH
  call("HSET", key.delivery(id), "checkpoint", args.folded)
  call("ZADD", key.history, "NX", now, id)
  -- The slack lets one trim pay for many events.
  local excess = call("XLEN", key.events(id)) - config.history_per_session
  if excess > config.history_per_session / 10 then trim_history(id, math.min(excess, 1000)) end
  shed_history(config.history_bytes)
end

if call("HGET", key.delivery(args.session), "released_by") == args.token then
  return {now = now, events = {}, released = true}
end
return with_claim(function(id)
  if args.shown and args.folded ~= "0" then acknowledge(id) end
  local events = args.read and read_events(id, args.folded) or {}
  if events[1] or not args.rest then
    call("ZADD", key.delivering, now + config.lease, id)
    return {now = now, events = events}
  end
  call("HDEL", key.delivery(id), "token")
  call("HSET", key.delivery(id), "quiet_until", args.rest.quiet_until, "released_by", args.token)
  call("ZREM", key.delivering, id)
  if args.rest.due then mark_ready(id, math.max(now, args.rest.due)) end
  return {now = now, events = events, released = true}
end)
