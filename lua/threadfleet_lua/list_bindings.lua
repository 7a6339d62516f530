-- Reads some of an account's bindings, as SSCAN does.
-- args: account, scan
-- Returns: scan, bindings
-- include: bindings
local page = call("SSCAN", key.bindings(args.account), args.scan, "COUNT", 200)
local bindings = {}
for i, conversation in ipairs(page[2]) do
  local binding = read_hash(key.binding(conversation)) or {}
  local session = bound_session(conversation, binding)
  binding.conversation, binding.stale = conversation, not session
  binding.suspended = session and session.suspended
  bindings[i] = binding
end
return {scan = tostring(page[1]), bindings = bindings}
