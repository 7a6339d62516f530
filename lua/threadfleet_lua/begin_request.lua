-- Saves a projector's intent and takes one request from the budget, if it may be sent now.
-- args: session, token, state, folded, limits?, settled?, to, account, priority, creates, hold
--   `priority`: "urgent"; "lazy", which queues behind it; or "optional", which never queues.
-- Returns: send_in, last_message? | blocked_for | lazy_for    All in milliseconds.
-- include: deliveries

-- A lazy edit whose turn has come goes to the back again rather than wait longer than this.
local LAZY_PATIENCE = 250
-- How soon to look again when another session has a create in flight here, at first and at most.
local CONTENDED, LONG_CONTENDED = 50, 2000

return with_claim(function(id)
  local destination = read_hash(key.destination(args.to)) or {}
  local budget = read_hash(key.budget(args.account)) or {}
  local function left(moment) return math.max(0, (tonumber(moment) or 0) - now) end

  local blocked = math.max(left(destination.blocked_until), left(budget.blocked_until))
  if blocked > 0 then return {blocked_for = blocked} end
  if args.creates and destination.creating and destination.creating ~= id then
    local waited = now - destination.creating_since
    return {blocked_for = math.min(LONG_CONTENDED, math.max(CONTENDED, math.floor(waited / 4)))}
  end

  -- Requests are spaced evenly, with a burst of a ninth: 40 a second never makes 46 in one.
  local spacing = 1000 / config.requests_per_second
  local backlog = left(budget.spent_until)
  local wait = math.max(0, backlog - (math.ceil(config.requests_per_second / 9) - 1) * spacing)
  local function spend(field, ahead)
    call("HSET", key.budget(args.account), field, string.format("%.2f", now + ahead + spacing))
    call("PEXPIRE", key.budget(args.account), config.retention)
  end

  if args.priority ~= "urgent" then
    local scarce = left(destination.scarce_until)
    if scarce > 0 then return {lazy_for = scarce} end
    local line = left(budget.line_until)
    local had_turn = args.priority == "lazy" and call("HDEL", key.delivery(id), "in_line") == 1
    if wait > (had_turn and LAZY_PATIENCE or 0) or (line > 0 and not had_turn) then
      local turn = math.max(line, wait)
      if args.priority == "lazy" then
        spend("line_until", turn)
        call("HSET", key.delivery(id), "in_line", 1)
      end
      return {lazy_for = math.ceil(turn)}
    end
  end

  spend("spent_until", backlog)
  call("ZADD", key.delivering, math.ceil(now + wait + args.hold), id)
  if args.creates then lock_destination(args.to, id) end
  return {send_in = wait, last_message = destination.last_message}
end)
