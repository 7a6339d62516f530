-- Records that every message up to this id has been checked against history.
-- args: account, message
-- include: bindings
even_when_full()
if is_later(args.message, call("GET", key.watermark(args.account)) or "") then
  call("SET", key.watermark(args.account), args.message)
end
return {}
