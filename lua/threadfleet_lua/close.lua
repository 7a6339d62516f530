-- Cancels a session's runs, announces the close, and unbinds.
-- args: idem, session, reason, by?
-- include: once, closing
even_when_full()
return once(function()
  return with_open_session(function(session)
    close_session(session, args.reason, args.by)
    return {}
  end)
end)
