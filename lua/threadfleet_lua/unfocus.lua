-- Removes a conversation's binding, stale or not, and leaves its session open.
-- args: idem, conversation, session?    The session that the caller was allowed to unbind.
-- include: once, events, bindings
even_when_full()
return once(function()
  local binding = read_hash(key.binding(args.conversation))
  if not binding then return refuse("not_bound") end
  local session = bound_session(args.conversation, binding)
  if not session then
    remove_binding(args.conversation)
    return {}
  end
  if session.id ~= args.session then return refuse("conversation_taken", {session = session.id}) end
  emit(session, "notice", stock.unbound)
  update_session(session, {origin = session.conversation})
  unbind(session)
  schedule_expiry(session)
  return {}
end)
