-- Reads one session by its id or folded label, or else the one bound to a conversation.
-- args: name? | conversation?
-- Returns: session? | stale
-- include: overview
local session
if args.name then
  local id = ids_by_name(args.name .. "\n", 1)[1]
  -- A closed session has left the index, and is found by its id alone.
  session = get_session(id or string.match(args.name, "^s_%w+$") or "")
else
  local binding = read_hash(key.binding(args.conversation))
  session = binding and bound_session(args.conversation, binding)
  if binding and not session then return {stale = true} end
end
return {session = session and overview(session) or nil}
