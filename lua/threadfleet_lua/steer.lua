-- Hands an instruction to the running turn. With none running, it is an ordinary prompt.
-- args: idem, session, request
-- Returns: was_running
-- include: once, inbox
local request = args.request
return once(function()
  return with_open_session(function(session)
    local refusal = refuse_prompt(session)
    if refusal then return refusal end
    if session.run then
      -- An emptied stream is deleted, and could then hand out a settled instruction's id again.
      local entry = call("HINCRBY", key.session(session.id), "steers", 1) .. "-0"
      call("XADD", key.steers(session.id), entry, "prompt", request.prompt,
        "requester", request.requester, "origin", request.origin)
      note_session("steer_asked", session, {run = session.run})
      poke(session)
    else
      enqueue(session, "inbox", request)
    end
    return {was_running = session.run ~= nil}
  end)
end)
