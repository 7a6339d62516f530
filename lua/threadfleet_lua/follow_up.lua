-- Puts a prompt first in line, on behalf of the running chore that has something for the agent.
-- args: session, token, run, prompt
-- include: leases
return with_lease(function(session)
  local run = session.run == args.run and running_run(session)
  if run and not run.follow_up then
    local request = {prompt = args.prompt, requester = run.requester, origin = run.origin}
    call("HSET", key.run(run.id), "follow_up", enqueue(session, "urgent", request))
  end
  return {}
end)
