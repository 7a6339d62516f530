-- Settles a permission request. The first decision stands, and later ones are told of it.
-- args: idem, approval, choice?, by?    Without a choice, it has expired.
-- Returns: outcome, by?, late?
-- include: once, approvals, activation
even_when_full()
return once(function()
  local approval = read_hash(key.approval(args.approval))
  if not approval then return refuse("no_approval") end
  if approval.outcome then return {outcome = approval.outcome, by = approval.by, late = true} end
  local outcome = "expired"
  if args.choice then outcome = cjson.decode(approval.kinds)[args.choice + 1] end
  if not outcome then return refuse("no_approval") end
  local session = get_session(approval.session)
  settle_approval(session, approval, outcome, args.choice, args.by)
  poke(session)
  return {outcome = outcome, by = args.by}
end)
