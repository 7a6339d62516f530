-- Sets the idle or age limit of a session's binding. 0 turns it off.
-- args: idem, session, limit ("idle" or "max_age"), value
-- include: once, bindings
return once(function()
  return with_open_session(function(session)
    if not session.conversation then return refuse("not_bound") end
    call("HSET", key.binding(session.conversation), args.limit, args.value)
    touch(session)
    schedule_expiry(session)
    note_session("limit_set", session, {limit = args.limit, value = args.value})
    return {}
  end)
end)
