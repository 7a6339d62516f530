-- Binds a conversation to a session, which leaves the one that it was bound to.
-- args: idem, session, place
-- include: once, events, bindings
return once(function()
  return with_open_session(function(session)
    if session.conversation == args.place.conversation then return {} end
    if session.awaiting_thread then return refuse("awaiting_thread") end
    local refusal = refuse_if_taken(args.place.conversation)
    if refusal then return refusal end
    touch(session)
    if session.conversation then emit(session, "notice", stock.unbound) end
    unbind(session)
    bind(session, args.place)
    emit(session, "bound", bound_event(session))
    return {}
  end)
end)
