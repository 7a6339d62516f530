-- Gives a projector sessions that have something to show, and those whose projector is overdue.
-- args: projector, token, limit
-- Returns: now, claims, next_in?    Milliseconds until another falls due.
-- include: deliveries
local claims, claimed = {}, {}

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
  claimed[#claimed + 1] = id
  claims[#claims + 1] = {
    session = id, agent = session.agent, guild = session.guild, verbosity = session.verbosity,
    state = saved[1] or nil, folded = saved[2] or nil, events = read_events(id, saved[2]),
  }
end

-- A repeat gets back what its lost reply held, which would otherwise wait out the lease.
local last = call("GET", key.last_claim(args.projector))
for _, id in ipairs(last and cjson.decode(last)[args.token] or {}) do
  if call("HGET", key.delivery(id), "token") == args.token then claim(id) end
end
for _, index in ipairs({key.delivering, key.ready}) do
  if #claims == args.limit then break end
  for _, id in ipairs(due_in(index, args.limit - #claims)) do claim(id) end
end
if claimed[1] then
  call("SET", key.last_claim(args.projector), cjson.encode({[args.token] = claimed}),
    "PX", config.lease)
end
local next_due = math.min(first_in(key.ready), first_in(key.delivering))
return {now = now, claims = claims, next_in = time_until(next_due)}
