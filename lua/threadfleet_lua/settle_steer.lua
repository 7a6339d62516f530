-- Records that an instruction went into the running turn, or else interrupts the turn for it.
-- args: session, token, run, steer, injected
-- include: leases
return with_lease(function(session)
  local steers = key.steers(session.id)
  local entry = call("XRANGE", steers, args.steer, args.steer)[1]
  if session.run ~= args.run or not entry then return {} end
  if args.injected then
    remove_entry(steers, args.steer)
    emit(session, "notice", stock.steer_injected)
  else
    request_cancel(session, "steered", from_pairs(entry[2]).requester)
  end
  return {}
end)
