-- Tells the agent to carry on with a turn that was cut short, unless more has been asked since.
-- args: idem, session, run, requester, origin
-- include: once, inbox
return once(function()
  return with_open_session(function(session)
    if session.last_run ~= args.run then return refuse("moved_on") end
    local request = {prompt = stock.continue_prompt, requester = args.requester, origin = args.origin}
    return refuse_prompt(session, request) or {run = enqueue(session, "inbox", request)}
  end)
end)
