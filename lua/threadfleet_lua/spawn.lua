-- Creates a session with its binding, or its request for a thread, and its first run.
-- args: idem, fields, name?, place?, thread?, request?, announcement?
-- Returns: session, run?
-- include: once, runs, bindings
local fields = args.fields

local function refuse_spawn()
  local counts = {
    {"max_sessions", call("ZCARD", key.sessions)},
    {"sessions_per_account", call("SCARD", key.of_account(fields.account))},
    {"sessions_per_user", call("ZCARD", key.of_user(fields.owner))},
    {"max_children", fields.parent and call("SCARD", key.children(fields.parent)) or 0},
  }
  for _, count in ipairs(counts) do
    if count[2] >= config[count[1]] then return refuse(count[1], {limit = config[count[1]]}) end
  end
  if args.name and ids_by_name(args.name .. "\n", 1)[1] then return refuse("label_taken") end
  return (args.place and refuse_if_taken(args.place.conversation))
    or (args.request and refuse_prompt(fields, args.request))
end

return once(function()
  -- A repeat that has outlasted its idempotency key must not write over the session.
  if get_session(fields.id) then return {session = fields.id} end
  local refusal = refuse_spawn()
  if refusal then return refusal end

  local session = {id = fields.id}
  sessions[session.id] = session
  update_session(session, fields)
  update_session(session, {
    state = "creating", created_at = now, name = args.name, awaiting_thread = args.thread ~= nil,
  })
  touch(session)
  call("ZADD", key.of_user(session.owner), now, session.id)
  call("SADD", key.of_account(session.account), session.id)
  if session.parent then call("SADD", key.children(session.parent), session.id) end
  for _, name in ipairs(names_of(session)) do
    call("ZADD", key.names, 0, name)
  end
  call("XGROUP", "CREATE", key.events(session.id), "projector", "0", "MKSTREAM")
  note_session("session_creating", session, {agent = session.agent, owner = session.owner})

  if args.announcement then emit(session, "notice", args.announcement, nil, session.origin) end
  if args.thread then emit(session, "thread_requested", args.thread.data, nil, args.thread.to) end
  if args.place then bind(session, args.place) else schedule_expiry(session) end
  if args.thread or args.place then emit(session, "bound", bound_event(session)) end
  schedule_activation(session)
  return {session = session.id, run = args.request and enqueue(session, "inbox", args.request)}
end)
