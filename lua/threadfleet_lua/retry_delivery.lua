-- Replaces a delivery's saved state, unless a projector has been at it, and makes it due now.
-- args: session, was, state
-- Returns: retried
-- include: events
even_when_full()
local saved = call("HGET", key.delivery(args.session), "state") or ""
local is_claimed = (tonumber(call("ZSCORE", key.delivering, args.session)) or 0) > now
if is_claimed or saved ~= args.was then return {retried = false} end
-- A projector whose claim has run out could otherwise save over this.
call("HDEL", key.delivery(args.session), "token")
call("HSET", key.delivery(args.session), "state", args.state)
call("ZREM", key.delivering, args.session)
mark_ready(args.session, now)
return {retried = true}
