-- include: events

local GROUP = "projector"
local READ_BATCH = 200

-- Events after `folded`: those that were read before and not saved, and then new ones.
local function read_events(id, folded)
  local events = {}
  for _, after in ipairs({folded or "0", ">"}) do
    local streams = call("XREADGROUP", "GROUP", GROUP, GROUP, "COUNT", READ_BATCH,
      "STREAMS", key.events(id), after)
    for _, entry in ipairs(streams and streams[1] and streams[1][2] or {}) do
      local event = from_pairs(entry[2])
      event.id = entry[1]
      events[#events + 1] = event
    end
    if #events >= READ_BATCH then break end
  end
  return events
end

-- Stores what the last response taught us. It holds whoever has the session by now.
local function note_limits(limits)
  if not limits then return end
  local name = limits.everywhere and key.budget(limits.account) or key.destination(limits.to)
  call("HSET", name, "blocked_until", now + limits.blocked, "scarce_until", now + limits.scarce)
  if not call("HGET", name, "creating") then call("PEXPIRE", name, config.retention) end
end

-- Does `action` after saving the projector's state, if `args.token` still holds the session.
local function with_claim(action)
  even_when_full()
  note_limits(args.limits)
  if call("HGET", key.delivery(args.session), "token") ~= args.token then
    return {lease_lost = true}
  end
  call("HSET", key.delivery(args.session), "state", args.state, "folded", args.folded)
  local settled = args.settled
  if settled and call("HGET", key.destination(settled.to), "creating") == args.session then
    local name = key.destination(settled.to)
    if settled.message then call("HSET", name, "last_message", settled.message) end
    call("HDEL", name, "creating")
    call("PEXPIRE", name, config.retention)
  end
  return action(args.session)
end
