-- include: sessions, activation

-- A run's entry stays in its stream until the run ends. `urgent` is served before `inbox`.
local LANES = {"urgent", "inbox"}

local function count_queued(session)
  local entries = call("XLEN", key.urgent(session.id)) + call("XLEN", key.inbox(session.id))
  return entries - (session.run and 1 or 0)
end

-- Returns the run that is next in line, and its prompt. Only for a session with none running.
local function next_run(session)
  for _, lane in ipairs(LANES) do
    local entry = call("XRANGE", key[lane](session.id), "-", "+", "COUNT", 1)[1]
    if entry then
      local fields = from_pairs(entry[2])
      return read_hash(key.run(fields.run)), fields.prompt
    end
  end
end

local function remove_entry(stream, entry)
  call("XDEL", stream, entry)
  if call("XLEN", stream) == 0 then call("DEL", stream) end
end

-- Why a person's prompt cannot be taken now, if there is a reason.
local function refuse_prompt(session)
  if call("EXISTS", key.paused) == 1 then return refuse("paused") end
  if count_queued(session) + call("XLEN", key.steers(session.id)) >= config.queued_prompts then
    return refuse("queued_prompts", {limit = config.queued_prompts})
  end
end

-- `request` has a prompt and a requester, and may have an origin and a message.
local function enqueue(session, lane, request)
  local number = call("HINCRBY", key.session(session.id), "runs", 1)
  local id = "r" .. string.sub(session.id, 2) .. "_" .. number
  local entry = call("XADD", key[lane](session.id), "*", "run", id, "prompt", request.prompt)
  write_hash(key.run(id), {}, {
    id = id, session = session.id, state = "queued", lane = lane, entry = entry,
    requester = request.requester, origin = request.origin, message = request.message,
    idem = args.idem, queued_at = now,
  })
  update_session(session, {last_run = id, suspended = false})
  touch(session)
  note_session("run_queued", session, {run = id})
  wake(session)
  return id
end
