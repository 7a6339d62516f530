-- Changes or withdraws the prompt of a message that was edited or deleted, if it is still waiting.
-- args: message (its idempotency key), prompt?
-- include: closing
even_when_full()
local routed = call("GET", key.idem(args.message))
local id = routed and cjson.decode(routed).run
local run = id and read_hash(key.run(id))
local session = run and run.state == "queued" and get_session(run.session)
if not session then return {} end
if args.prompt then
  -- A stream's entries cannot be changed.
  call("HSET", key.run(run.id), "prompt", args.prompt)
  note_session("run_revised", session, {run = run.id, idem = run.idem})
else
  withdraw_run(session, run)
end
return {}
