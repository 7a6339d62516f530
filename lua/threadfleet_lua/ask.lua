-- Queues a prompt or a chore that came by a command or a button.
-- args: idem, session, request
-- Returns: ahead    How many runs come before it.
-- include: once, inbox
return once(function()
  return with_open_session(function(session)
    local ahead = count_queued(session) + (session.run and 1 or 0)
    local refusal = refuse_prompt(session, args.request)
    if refusal then return refusal end
    enqueue(session, "inbox", args.request)
    return {ahead = ahead}
  end)
end)
