-- include: sessions

local function forget_activation(session)
  if not session.job then return end
  call("ZREM", key.activations, session.job)
  call("ZREM", key.unserved, session.id)
  call("DEL", "arq:job:" .. session.job, "arq:in-progress:" .. session.job,
    "arq:retry:" .. session.job)
  update_session(session, {job = false})
end

-- Enqueues an arq job, and points the least loaded worker at it. Any other finds it by polling.
local function schedule_activation(session)
  if session.job and call("ZSCORE", key.activations, session.job) then return end
  local number = call("INCR", key.activation_count)
  local job = session.id .. "-" .. number
  call("SET", "arq:job:" .. job,
    string.format('{"t":null,"f":"activate","a":["%s"],"k":{},"et":%.0f}', session.id, now))
  -- arq takes the score for a time. A count keeps the order without trusting any worker's clock.
  call("ZADD", key.activations, number, job)
  call("ZADD", key.unserved, now, session.id)
  update_session(session, {job = job})
  local worker = call("ZRANGE", key.load, 0, 0)[1]
  if worker then
    local info = read_hash(key.worker(worker))
    call("ZINCRBY", key.load, 1 / info.slots, worker)
    call("PUBLISH", info.channel, "job " .. job)
  end
end

-- Tells the session's actor to look again. Returns whether it has one.
local function poke(session)
  local channel = call("HGET", key.lease(session.id), "channel")
  if channel then call("PUBLISH", channel, "poke " .. session.id) end
  return channel
end

local function wake(session)
  if not poke(session) then schedule_activation(session) end
end
