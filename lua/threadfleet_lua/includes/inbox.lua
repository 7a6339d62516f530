-- include: events, activation, spending

-- A run's entry stays in its stream until the run ends. `urgent` is served before `inbox`.
local LANES = {"urgent", "inbox"}
-- These never lead to a turn of the agent's.
local FREE_CHORES = {diff = true, pr = true, fork = true}

local function lane_of(id, lane)
  return lane == "urgent" and key.urgent(id) or key.inbox(id)
end

local function count_queued(session)
  local entries = call("XLEN", key.urgent(session.id)) + call("XLEN", key.inbox(session.id))
  return entries - (session.run and 1 or 0)
end

local function prompt_of(session, run)
  return run.prompt
    or from_pairs(call("XRANGE", lane_of(session.id, run.lane), run.entry, run.entry)[1][2]).prompt
end

-- Returns the run that is next in line. Only for a session with none running.
local function next_run(session)
  for _, lane in ipairs(LANES) do
    local entry = call("XRANGE", lane_of(session.id, lane), "-", "+", "COUNT", 1)[1]
    if entry then
      local fields = from_pairs(entry[2])
      local run = read_hash(key.run(fields.run))
      run.prompt = run.prompt or fields.prompt
      return run
    end
  end
end

local function remove_entry(stream, entry)
  call("XDEL", stream, entry)
  if call("XLEN", stream) == 0 then call("DEL", stream) end
end

-- Why a person's prompt cannot be taken now, if there is a reason.
local function refuse_prompt(session, request)
  for _, project in ipairs(request.barred or {}) do
    if project == session.project then return refuse("barred", {project = project}) end
  end
  if call("EXISTS", key.paused) == 1 then return refuse("paused") end
  if count_queued(session) + call("XLEN", key.steers(session.id)) >= config.queued_prompts then
    return refuse("queued_prompts", {limit = config.queued_prompts})
  end
  if not FREE_CHORES[request.chore] then return refuse_spender(request.requester) end
end

-- `request` has a prompt and a requester, and may have an origin, a message and a chore.
local function enqueue(session, lane, request)
  local must_wait = session.run or count_queued(session) > 0
  local number = (session.runs or 0) + 1
  local id = "r" .. string.sub(session.id, 2) .. "_" .. number
  local entry = call("XADD", lane_of(session.id, lane), "*", "run", id, "prompt", request.prompt)
  write_hash(key.run(id), {}, {
    id = id, session = session.id, state = "queued", lane = lane, entry = entry,
    requester = request.requester, origin = request.origin, message = request.message,
    chore = request.chore, idem = args.idem, queued_at = now,
  })
  if must_wait and (request.message or "") ~= "" then
    emit(session, "run_queued", cjson.encode({message = request.message}), {id = id}, request.origin)
  end
  touch(session, {runs = number, last_run = id, suspended = false})
  note_session("run_queued", session, {run = id})
  -- An actor that is in a turn hears of it from `finish`.
  if not session.run then wake(session) end
  return id
end

-- A chore that was interrupted for an instruction would be left half done.
local function can_steer(session)
  return session.run ~= nil and not call("HGET", key.run(session.run), "chore")
end

local function steer(session, request)
  -- An emptied stream is deleted, and could then hand out a settled instruction's id again.
  local entry = call("HINCRBY", key.session(session.id), "steers", 1) .. "-0"
  call("XADD", key.steers(session.id), entry, "prompt", request.prompt,
    "requester", request.requester, "origin", request.origin)
  note_session("steer_asked", session, {run = session.run})
  poke(session)
end
