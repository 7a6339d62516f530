-- Acts on a conversation that was deleted or archived: closes its session, or suspends it.
-- args: conversation, reason?    Without a reason to close, the session only gives up its agent.
-- include: closing
even_when_full()
local binding = read_hash(key.binding(args.conversation))
local session = binding and bound_session(args.conversation, binding)
if session and args.reason then
  close_session(session, args.reason)
elseif session then
  update_session(session, {suspended = true})
  note_session("session_suspended", session, {})
  poke(session)
elseif args.reason then
  remove_binding(args.conversation)
end
return {}
