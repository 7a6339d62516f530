-- Records that a refused message has had its reply, and moves the cursor past it.
-- args: idem, conversation, message
-- include: bindings
even_when_full()
call("SET", key.idem(args.idem), cjson.encode({skipped = true}), "PX", config.idempotency_ttl)
local binding = read_hash(key.binding(args.conversation))
if binding then advance_cursor(args.conversation, binding, args.message) end
return {}
