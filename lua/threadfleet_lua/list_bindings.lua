-- Reads some of an account's bindings, as SSCAN does.
-- args: account, scan, only_stale?
-- Returns: scan, bindings
local page = call("SSCAN", key.bindings(args.account), args.scan, "COUNT", 200)
local bindings = {}
for _, conversation in ipairs(page[2]) do
  -- As `bound_session` decides, without the cost of reading each session whole.
  local id = call("HGET", key.binding(conversation), "session")
  local session = id and call("HMGET", key.session(id), "conversation", "suspended") or {}
  local is_stale = session[1] ~= conversation
  if is_stale or not args.only_stale then
    local binding = read_hash(key.binding(conversation)) or {}
    binding.conversation, binding.stale = conversation, is_stale
    binding.suspended = not is_stale and session[2]
    bindings[#bindings + 1] = binding
  end
end
return {scan = tostring(page[1]), bindings = bindings}
