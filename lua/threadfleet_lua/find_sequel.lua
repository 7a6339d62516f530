-- Finds the run that was put first in line by the script that ended this one.
-- args: run
-- Returns: run?
local ended = read_hash(key.run(args.run))
if not ended then return {} end
local stem, number = string.match(args.run, "^(.*_)(%d+)$")
for later = number + 1, tonumber(call("HGET", key.session(ended.session), "runs")) or 0 do
  local run = read_hash(key.run(stem .. later))
  if not run then break end
  if run.lane == "urgent" and run.queued_at == ended.ended_at then return {run = run.id} end
end
return {}
