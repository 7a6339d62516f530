-- Reads one page of open sessions. Its cost does not depend on how many there are.
-- args: offset, count, owner?, waiting?, prefix?
-- Returns: sessions, total
-- include: overview
local ids, total
if args.prefix then
  ids = ids_by_name(args.prefix, args.count)
  total = #ids
elseif args.waiting and args.owner then
  -- ZINTER walks the smaller set, and the limits keep one person's small.
  local both = call("ZINTER", 2, key.waiting, key.of_user(args.owner))
  ids, total = {unpack(both, args.offset + 1, math.min(#both, args.offset + args.count))}, #both
else
  local index = args.waiting and key.waiting or args.owner and key.of_user(args.owner) or key.sessions
  ids = call("ZREVRANGE", index, args.offset, args.offset + args.count - 1)
  total = call("ZCARD", index)
end

local page, listed = {}, {}
for _, id in ipairs(ids) do
  if not listed[id] and get_session(id) then page[#page + 1] = overview(get_session(id)) end
  listed[id] = true
end
return {sessions = page, total = total}
