-- Reads a session's waiting runs, next in line first.
-- args: session
-- Returns: runs
-- include: inbox
local runs = {}
for _, lane in ipairs(LANES) do
  for _, entry in ipairs(call("XRANGE", lane_of(args.session, lane), "-", "+")) do
    local fields = from_pairs(entry[2])
    local run = read_hash(key.run(fields.run))
    if run.state == "queued" then
      runs[#runs + 1] = {id = run.id, requester = run.requester, prompt = run.prompt or fields.prompt}
    end
  end
end
return {runs = runs}
