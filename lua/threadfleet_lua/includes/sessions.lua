-- One copy of each session for the whole script, so that no function sees an outdated one.
local sessions = {}

local function get_session(id)
  sessions[id] = sessions[id] or read_hash(key.session(id))
  return sessions[id]
end

local function update_session(session, fields)
  write_hash(key.session(session.id), session, fields)
end

local function note_session(event, session, fields)
  fields.session, fields.backend, fields.thread = session.id, session.backend, session.conversation
  fields.idem = fields.idem or args.idem
  note(event, fields)
end

-- `fields`, here and in `touch`, are stored with the same command.
local function move_session(session, state, fields)
  fields = fields or {}
  if session.state ~= state then
    check_move(config.session_moves, session.state, state)
    note_session("session_" .. state, session, {
      was = session.state, run = session.run or fields.run or nil,
      code = state == "error" and session.state == "creating" and session.last_error or nil,
    })
    fields.state = state
  end
  update_session(session, fields)
end

local function touch(session, fields, state)
  fields = fields or {}
  fields.active_at = now
  move_session(session, state or session.state, fields)
  call("ZADD", key.sessions, now, session.id)
end

-- Does `action` on the session that `args` names, if it is open.
local function with_open_session(action)
  local session = get_session(args.session)
  if not session then return refuse("no_session") end
  if session.state == "closed" then return refuse("closed") end
  return action(session)
end

-- Members of the names index: a session's id or folded label, a line break, and its id.
local function names_of(session)
  local by_id = session.id .. "\n" .. session.id
  return session.name and {by_id, session.name .. "\n" .. session.id} or {by_id}
end

local function ids_by_name(prefix, limit)
  local last = prefix .. "\244\143\191\191" -- the highest code point
  local ids = call("ZRANGEBYLEX", key.names, "[" .. prefix, "[" .. last, "LIMIT", 0, limit)
  for i, member in ipairs(ids) do
    ids[i] = string.match(member, "\n([^\n]*)$")
  end
  return ids
end
