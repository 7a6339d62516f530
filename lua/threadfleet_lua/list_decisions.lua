-- One page of the record of decisions, newest first.
-- args: before?, session?
-- Returns: decisions, last?    `last` is the next page's `before`.
local PAGE = 200
local newest, oldest = args.before and "(" .. args.before or "+", math.max(now - config.retention, 0)
local entries = call("XREVRANGE", key.decisions, newest, oldest, "COUNT", PAGE)
local decisions = {}
for _, entry in ipairs(entries) do
  local decision = cjson.decode(from_pairs(entry[2]).data)
  if not args.session or decision.session == args.session then decisions[#decisions + 1] = decision end
end
return {decisions = decisions, last = entries[PAGE] and entries[PAGE][1]}
