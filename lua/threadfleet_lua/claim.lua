-- Gives a projector sessions that have something to show, and those whose projector is overdue.
-- args: token, limit
-- Returns: now, claims, next_in?    Milliseconds until another falls due.
-- include: deliveries
local claims = {}

local function claim(id)
  even_when_full()
  call("ZREM", key.ready, id)
  local session = get_session(id)
  if not session or call("EXISTS", key.events(id)) == 0 then
    return call("ZREM", key.delivering, id)
  end
  call("ZADD", key.delivering, now + config.lease, id)
  call("HSET", key.delivery(id), "token", args.token)
  call("HINCRBY", key.delivery(id), "fence", 1)
  local saved = call("HMGET", key.delivery(id), "state", "folded")
  claims[#claims + 1] = {
    session = id, agent = session.agent, guild = session.guild,
    state = saved[1] or nil, folded = saved[2] or nil, events = read_events(id, saved[2]),
  }
end

for _, id in ipairs(due_in(key.delivering, args.limit)) do claim(id) end
if #claims < args.limit then
  for _, id in ipairs(due_in(key.ready, args.limit - #claims)) do claim(id) end
end
local next_due = call("ZRANGE", key.ready, 0, 0, "WITHSCORES")[2]
return {now = now, claims = claims, next_in = next_due and next_due - now}
