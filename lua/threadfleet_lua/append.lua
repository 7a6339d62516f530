-- Stores a batch of the agent's output.
-- args: session, token, batch, run?, events
-- include: output
return with_lease(function(session, lease)
  store_output(session, lease)
  return {}
end)
