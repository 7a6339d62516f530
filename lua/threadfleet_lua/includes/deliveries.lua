-- include: events

local GROUP = "projector"
local READ_PAGE = 20
local READ_BATCH = 200
local READ_BYTES = 100000

-- Events after `folded`, wherever the group stood: ahead after a read that was never saved, or
-- behind on a replica that missed one.
local function read_events(id, folded)
  call("XGROUP", "SETID", key.events(id), GROUP, folded or "0")
  local events, bytes = {}, 0
  repeat
    local streams = call("XREADGROUP", "GROUP", GROUP, GROUP, "COUNT", READ_PAGE,
      "STREAMS", key.events(id), ">")
    local page = streams and streams[1] and streams[1][2] or {}
    for _, entry in ipairs(page) do
      local event = from_pairs(entry[2])
      event.id, bytes = entry[1], bytes + #(event.data or "")
      events[#events + 1] = event
    end
  until #page < READ_PAGE or #events >= READ_BATCH or bytes >= READ_BYTES
  return events
end

-- Stores what the last response taught us. It holds whoever has the session by now.
local function note_limits(limits)
  if not limits then return end
  local name = limits.everywhere and key.budget(limits.account) or key.destination(limits.to)
  -- Another session's older response may be reported after a 429, and must not lift it.
  local blocked_until = tonumber(call("HGET", name, "blocked_until")) or 0
  call("HSET", name, "blocked_until", math.max(blocked_until, now + limits.blocked),
    "scarce_until", now + limits.scarce)
  if not call("HGET", name, "creating") then call("PEXPIRE", name, config.retention) end
end

-- One session at a time may have a create in doubt in a destination.
local function lock_destination(to, id)
  call("HSET", key.destination(to), "creating", id)
  call("HSETNX", key.destination(to), "creating_since", now)
  call("PERSIST", key.destination(to))
  call("SADD", key.doubts(id), to)
end

local function unlock_destination(to, id, message)
  call("SREM", key.doubts(id), to)
  local name = key.destination(to)
  if call("HGET", name, "creating") ~= id then return end
  if message then call("HSET", name, "last_message", message) end
  call("HDEL", name, "creating", "creating_since")
  call("PEXPIRE", name, config.retention)
end

-- Does `action` after saving the projector's state, if `args.token` still holds the session.
local function with_claim(action)
  even_when_full()
  note_limits(args.limits)
  if call("HGET", key.delivery(args.session), "token") ~= args.token then
    return {lease_lost = true}
  end
  call("HSET", key.delivery(args.session), "state", args.state, "folded", args.folded)
  if args.settled then unlock_destination(args.settled.to, args.session, args.settled.message) end
  return action(args.session)
end
