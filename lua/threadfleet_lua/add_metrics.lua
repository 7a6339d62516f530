-- Adds one batch of a process's counts to the fleet's. A batch that was seen before adds nothing.
-- args: idem, batch, amounts
--   `idem` names the process, so that all of its batches share one key.
local LAST_BATCH_TTL = 3600000

even_when_full()
if (tonumber(call("GET", key.idem(args.idem))) or 0) >= args.batch then return {} end
call("SET", key.idem(args.idem), args.batch, "PX", LAST_BATCH_TTL)
for series, amount in pairs(args.amounts) do
  call("HINCRBYFLOAT", key.metrics, series, amount)
end
return {}
