-- Settles a permission request or a question. The first decision stands, and later ones are told of it.
-- args: idem, session, approval, by?, and either choice or outcome, answers?, summary?
-- Returns: outcome, by?, late?
-- include: once, approvals, activation
local MOST_GRANTS = 100

-- Grants live in the session's own record, and so last exactly as long as it does.
local function grant(session, id)
  local kept = {id}
  for other in string.gmatch(session.grants or "", "%S+") do
    if other ~= id and #kept < MOST_GRANTS then kept[#kept + 1] = other end
  end
  update_session(session, {grants = table.concat(kept, " ")})
  for _, waiting in ipairs(call("SMEMBERS", key.open_approvals(session.id))) do
    local alike = read_hash(key.approval(waiting))
    for position, kind in ipairs(alike.grant == id and cjson.decode(alike.kinds) or {}) do
      if kind == "allow_session" then
        settle_approval(session, alike, {outcome = kind, by = args.by, reply = position - 1})
      end
    end
  end
end

even_when_full()
return once(function()
  local approval = named_approval()
  if not approval then return refuse("no_approval") end
  if approval.outcome then return {outcome = approval.outcome, by = approval.by, late = true} end
  local outcome = args.outcome or cjson.decode(approval.kinds)[args.choice + 1]
  -- Questions and permissions are for different people, so neither may pass for the other.
  local is_mismatched = args.by and (args.choice == nil) ~= (approval.form ~= nil)
  if not outcome or is_mismatched then return refuse("no_approval") end
  local session = get_session(approval.session)
  settle_approval(session, approval,
    {outcome = outcome, by = args.by, reply = args.choice or args.answers, summary = args.summary})
  if outcome == "allow_session" then grant(session, approval.grant) end
  poke(session)
  return {outcome = outcome, by = args.by}
end)
