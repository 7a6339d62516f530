-- args: session
-- Returns: head?, fence?, uncovered?
return read_hash(key.snapshot(args.session)) or {}
