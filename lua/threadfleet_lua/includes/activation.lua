-- include: sessions

local function forget_activation(session)
  if not session.job then return end
  call("ZREM", key.activations, session.job)
  call("ZREM", key.unserved, session.id)
  call("DEL", "arq:job:" .. session.job, "arq:in-progress:" .. session.job,
    "arq:retry:" .. session.job)
  update_session(session, {job = false})
end

-- Workers are told, least loaded first, until one with a free slot has heard. A full one may yet
-- make room.
local function announce_job()
  local loads = call("ZRANGE", key.load, 0, -1, "WITHSCORES")
  for i = 1, #loads, 2 do
    local worker = key.worker(loads[i])
    local channel, slots = unpack(call("HMGET", worker, "channel", "slots"))
    local has_heard = call("PUBLISH", channel, "job") > 0
    if tonumber(loads[i + 1]) < 1 then
      call("ZINCRBY", key.load, 1 / slots, loads[i])
      if has_heard then return end
    end
  end
end

-- Enqueues an arq job.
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
  announce_job()
end

-- Tells the session's actor to look again. Returns whether it has one. A cancel is spelt out, so
-- that it reaches the agent before that look.
local function poke(session)
  local channel = call("HGET", key.lease(session.id), "channel")
  local cancel = session.run and session.cancel_reason
    and " " .. session.run .. " " .. session.cancel_reason
  if channel then call("PUBLISH", channel, "poke " .. session.id .. (cancel or "")) end
  return channel
end

local function wake(session)
  if not poke(session) then schedule_activation(session) end
end
