-- Hands an instruction to the running turn. With none running, it is an ordinary prompt.
-- args: idem, session, request
-- Returns: was_running
-- include: once, inbox
local request = args.request
return once(function()
  return with_open_session(function(session)
    local refusal = refuse_prompt(session, request)
    if refusal then return refusal end
    if can_steer(session) then
      steer(session, request)
    else
      enqueue(session, "inbox", request)
    end
    return {was_running = can_steer(session)}
  end)
end)
