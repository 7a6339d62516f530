-- Routes a message: queues it in its conversation's session, or records why not.
-- args: idem, request, has_uploads?, too_old?, refusal?, wanted?
--   `too_old`: its idempotency key would have expired, so only the cursor can tell if it ran.
--   `refusal`: the gateway's reason not to run it. `wanted`: it concerns us even if unbound.
-- Returns: session, run? | unbound | skipped
-- include: once, inbox, bindings
local request = args.request
local conversation = request.origin

return once(function()
  local binding = read_hash(key.binding(conversation))
  if not binding then
    if args.too_old then return {skipped = true, unrecorded = true} end
    if args.wanted and args.refusal then return refuse("gateway", {message = args.refusal}) end
    return {unbound = true, unrecorded = true}
  end
  if not is_later(request.message, binding[args.too_old and "cursor" or "since"] or "") then
    return {skipped = true, unrecorded = true}
  end
  -- A refusal leaves the cursor alone until its reply has been posted.
  if args.refusal then return refuse("gateway", {message = args.refusal}) end

  local session = bound_session(conversation, binding)
  if not session then
    if not config.auto_unbind then return refuse("stale_binding") end
    remove_binding(conversation)
    return refuse("stale_binding_removed")
  end
  local refusal = refuse_prompt(session, request)
  if refusal then return refusal end
  local run
  if config.steer_when_busy and can_steer(session) and not args.has_uploads then
    steer(session, request)
  else
    run = enqueue(session, "inbox", request)
  end
  advance_cursor(conversation, binding, request.message)
  return {session = session.id, run = run}
end)
