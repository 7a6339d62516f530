-- Takes a waiting run out of its session's queue.
-- args: idem, session, run, by
-- include: once, closing
even_when_full()
return once(function()
  return with_open_session(function(session)
    local run = read_hash(key.run(args.run))
    if not run or run.session ~= session.id or run.state ~= "queued" then
      return refuse("not_waiting")
    end
    withdraw_run(session, run, args.by)
    return {}
  end)
end)
