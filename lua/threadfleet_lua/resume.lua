-- Ends a pause, and wakes those of one ZSCAN page of sessions that have runs waiting.
-- args: scan
-- Returns: scan, woken
-- include: inbox
even_when_full()
if args.scan == "0" then call("DEL", key.paused) end
local page, woken = call("ZSCAN", key.sessions, args.scan, "COUNT", 200), {}
for id in pairs(from_pairs(page[2])) do
  local session = get_session(id)
  if session and count_queued(session) > 0 then
    wake(session)
    woken[#woken + 1] = id
  end
end
return {scan = tostring(page[1]), woken = woken}
