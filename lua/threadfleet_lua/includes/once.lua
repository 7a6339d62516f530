-- Does `action` once for `args.idem`. A repeat gets the first result, even if that was a refusal.
-- A result marked `unrecorded` decides nothing, and the next attempt starts over.
local function once(action)
  local first = call("GET", key.idem(args.idem))
  if first then
    note("replayed", {idem = args.idem})
    local result = cjson.decode(first)
    result.replayed = true
    return result
  end
  local result = action()
  if not result.unrecorded then
    call("SET", key.idem(args.idem), cjson.encode(result), "NX", "PX", config.idempotency_ttl)
  end
  if result.refused then note("refused", {idem = args.idem, reason = result.refused}) end
  return result
end
