-- Creates a session with its binding, or its request for a thread, and its first run.
-- args: idem, fields, name?, place?, thread?, request?, announcement?
-- Returns: session, run?
-- include: once, opening, runs, bindings
local fields = args.fields

local function refuse_spawn()
  if is_name_taken(args.name) then return refuse("label_taken") end
  return refuse_opening(fields)
    or (args.place and refuse_if_taken(args.place.conversation))
    or (args.request and refuse_prompt(fields, args.request))
end

return once(function()
  -- A repeat that has outlasted its idempotency key must not write over the session.
  if get_session(fields.id) then return {session = fields.id} end
  local refusal = refuse_spawn()
  if refusal then return refusal end

  local session = {}
  sessions[fields.id] = session
  write_hash(key.session(fields.id), session, fields)
  update_session(session, {
    state = "creating", created_at = now, name = args.name, awaiting_thread = args.thread ~= nil,
  })
  list_as_open(session)
  call("XGROUP", "CREATE", key.events(session.id), "projector", "0", "MKSTREAM")
  note_session("session_creating", session, {agent = session.agent, owner = session.owner})

  if args.announcement then emit(session, "notice", args.announcement, nil, session.origin) end
  if args.thread then emit(session, "thread_requested", args.thread.data, nil, args.thread.to) end
  if args.place then bind(session, args.place) else schedule_expiry(session) end
  if args.thread or args.place then emit(session, "bound", bound_event(session)) end
  schedule_activation(session)
  return {session = session.id, run = args.request and enqueue(session, "inbox", args.request)}
end)
