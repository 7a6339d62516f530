-- include: sessions

-- Sessions are looked at again at least this often, in case `sessions.idle` has been shortened.
local RECHECK = 24 * 3600 * 1000

local function account_of(conversation)
  return string.match(conversation, "^(.*):")
end

-- Message ids are decimal numbers too large for Lua's.
local function is_later(id, than)
  return #id > #than or (#id == #than and id > than)
end

local function binding_of(session)
  return session.conversation and read_hash(key.binding(session.conversation))
end

-- When the session must close and why: the earliest of its limits, or nothing.
local function expiry_of(session, binding)
  binding = binding or binding_of(session) or {}
  local at, reason
  local function consider(start, limit, name)
    if (tonumber(limit) or 0) > 0 and (not at or start + limit < at) then
      at, reason = start + limit, name
    end
  end
  local last_used = session.run and now or session.active_at
  consider(last_used, config.session_idle, "idle")
  consider(last_used, binding.idle, "idle")
  consider(binding.bound_at, binding.max_age, "max_age")
  consider(session.created_at, session.backend_max_age, "max_age")
  return at, reason
end

-- Use only postpones expiry, so the index may be early and needs no update on each turn.
local function schedule_expiry(session)
  call("ZADD", key.expiry, math.min(expiry_of(session) or math.huge, now + RECHECK), session.id)
end

-- The open session that the conversation's binding names, if that session agrees.
local function bound_session(conversation, binding)
  local session = binding.session and get_session(binding.session)
  return session and session.conversation == conversation and session or nil
end

local function refuse_if_taken(conversation)
  local binding = read_hash(key.binding(conversation))
  if binding and bound_session(conversation, binding) then
    return refuse("conversation_taken", {session = binding.session})
  end
end

local function remove_binding(conversation)
  call("DEL", key.binding(conversation))
  call("SREM", key.bindings(account_of(conversation)), conversation)
end

local function unbind(session)
  if not session.conversation then return end
  note_session("unbound", session, {})
  remove_binding(session.conversation)
  update_session(session, {conversation = false})
end

-- Messages up to `place.since` were posted before the binding, and never run.
local function bind(session, place)
  remove_binding(place.conversation)
  write_hash(key.binding(place.conversation), {}, {
    session = session.id, parent = place.parent, bound_at = now, since = place.since,
    cursor = place.since, idle = config.binding_idle, max_age = config.binding_max_age,
  })
  call("SADD", key.bindings(account_of(place.conversation)), place.conversation)
  update_session(session, {conversation = place.conversation, awaiting_thread = false})
  schedule_expiry(session)
  note_session("bound", session, {})
end

local function bound_event(session)
  return cjson.encode({session = session.id, agent = session.title, oneshot = session.mode == "oneshot"})
end

local function advance_cursor(conversation, binding, message)
  if is_later(message, binding.cursor or "") then
    call("HSET", key.binding(conversation), "cursor", message)
  end
end
