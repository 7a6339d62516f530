-- Marks the oldest unclaimed activation jobs as in progress, as arq does, but in one step.
-- args: token, count, cover, running
--   `cover`: how long a mark lasts. `running`: jobs that the caller has already started.
-- Returns: jobs, has_more
local PAGE = 100

even_when_full()
local jobs, is_running, has_more = {}, {}, false
for _, job in ipairs(args.running) do is_running[job] = true end
for _, job in ipairs(call("ZRANGE", key.activations, 0, #args.running + PAGE)) do
  local mark = "arq:in-progress:" .. job
  if #jobs < args.count and not is_running[job]
    and (call("SET", mark, args.token, "NX", "PX", args.cover) or call("GET", mark) == args.token)
  then
    jobs[#jobs + 1] = job
  else
    has_more = true
  end
end
return {jobs = jobs, has_more = has_more}
