-- Opens a closed session again, bound to this conversation and with fresh limits.
-- args: idem, session, place
-- include: once, opening, events, bindings
return once(function()
  local session = get_session(args.session)
  if not session then return refuse("no_session") end
  if session.state ~= "closed" then return refuse("not_closed") end
  local refusal = refuse_opening({owner = session.owner, account = session.account})
    or refuse_if_taken(args.place.conversation)
  if refusal then return refusal end

  if is_name_taken(session.name) then update_session(session, {name = false, label = false}) end
  -- The revision makes an actor that is still on its way out read the session again.
  update_session(session, {
    mode = "persistent", parent = false, closed_at = false, suspended = false, created_at = now,
    revision = (session.revision or 0) + 1,
  })
  move_session(session, "idle")
  call("ZREM", key.closed, session.id)
  list_as_open(session)
  bind(session, args.place)
  emit(session, "bound", bound_event(session))
  return {}
end)
