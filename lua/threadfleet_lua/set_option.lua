-- Stores a choice of mode, model or other option. The actor applies it before the next prompt.
-- args: idem, session, option, value
-- include: once, sessions
return once(function()
  return with_open_session(function(session)
    update_session(session, {
      ["option:" .. args.option] = args.value, revision = (session.revision or 0) + 1,
    })
    note_session("option_set", session, {option = args.option, value = args.value})
    return {}
  end)
end)
