-- args: session
-- Returns: head?, fence?, uncovered?, outrun_at?
return read_hash(key.snapshot(args.session)) or {}
