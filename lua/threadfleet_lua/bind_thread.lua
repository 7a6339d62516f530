-- Binds a session to the thread that its spawn asked for, unless it has been closed meanwhile.
-- args: session, place, exists    Until the thread exists, its absence must not close the session.
-- include: bindings
even_when_full()
local session = get_session(args.session)
if not session or session.state == "closed" then return {} end
if session.awaiting_thread then
  local refusal = refuse_if_taken(args.place.conversation)
  if refusal then return refusal end
  bind(session, args.place)
end
if session.conversation == args.place.conversation then
  write_hash(key.binding(session.conversation), binding_of(session), {opening = not args.exists})
end
return {}
