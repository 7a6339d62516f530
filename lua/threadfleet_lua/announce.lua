-- Appends an event that belongs to no run.
-- args: idem, session, type, data, to?
-- include: once, events
even_when_full()
return once(function()
  local session = get_session(args.session)
  if session then emit(session, args.type, args.data, nil, args.to) end
  return {}
end)
