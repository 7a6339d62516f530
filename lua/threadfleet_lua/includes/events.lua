-- include: sessions

-- These only add to what is shown, so they wait for the session's next paced edit.
local PROGRESS = {text_delta = true, tool_call = true, status = true}
-- An answer that comes sooner than this needs no typing indicator, and no sign that it is queued.
local SIGN_DELAY = 300
-- What an entry costs Redis beside its data.
local ENTRY_BYTES = 60

local function mark_ready(id, due)
  if call("ZADD", key.ready, "LT", "CH", due, id) == 1 then
    call("PUBLISH", key.ready, due - now)
  end
end

-- Sessions for which a projector needs no further call in this script.
local called = {}

local function call_projector(session, kind)
  if called[session.id] then return end
  -- A projector that holds the session reads to the end before it lets go.
  called[session.id] = call("ZSCORE", key.delivering, session.id)
  if called[session.id] then return end
  local due = now
  if kind == "run_started" or kind == "run_queued" then
    due = now + SIGN_DELAY
  elseif PROGRESS[kind] then
    due = math.max(now, tonumber(call("HGET", key.delivery(session.id), "quiet_until")) or 0)
  end
  mark_ready(session.id, due)
  called[session.id] = due == now
end

-- These need a person, so they are shown even for a child that has no thread.
local FOR_A_PERSON = {permission_request = true, permission_decided = true}

-- "" stands for the thread that the spawn asked for: one about to be opened, or none at all.
local function destination(session, kind, run)
  if session.awaiting_thread then return "" end
  if session.parent and not session.conversation then
    local parent = get_session(session.parent) or {}
    return FOR_A_PERSON[kind] and (parent.conversation or session.origin) or ""
  end
  return session.conversation or (run and run.origin) or session.origin
end

local function emit(session, kind, data, run, to)
  local seq = run and call("HINCRBY", key.run(run.id), "seq", 1) or 0
  call("XADD", key.events(session.id), "*", "type", kind, "run", run and run.id or "", "seq", seq,
    "to", to or destination(session, kind, run), "data", data)
  call("INCRBY", key.history_bytes, #data + ENTRY_BYTES)
  call_projector(session, kind)
end
