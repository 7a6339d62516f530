-- Stops runs from starting and prompts from being taken, fleet-wide.
even_when_full()
call("SET", key.paused, now, "NX")
return {}
