-- include: sessions

local function refuse_opening(session)
  local counts = {
    {"max_sessions", config.max_sessions, call("ZCARD", key.sessions)},
    {"sessions_per_account", config.sessions_per_account,
      call("SCARD", key.of_account(session.account))},
    {"sessions_per_user", config.sessions_per_user, call("ZCARD", key.of_user(session.owner))},
    {"max_children", config.max_children,
      session.parent and call("SCARD", key.children(session.parent)) or 0},
  }
  for _, count in ipairs(counts) do
    local name, limit, used = unpack(count)
    if used >= limit then return refuse(name, {limit = limit}) end
  end
end

local function is_name_taken(name)
  return name and ids_by_name(name .. "\n", 1)[1]
end

local function list_as_open(session)
  touch(session)
  call("ZADD", key.of_user(session.owner), now, session.id)
  call("SADD", key.of_account(session.account), session.id)
  if session.parent then call("SADD", key.children(session.parent), session.id) end
  for _, name in ipairs(names_of(session)) do
    call("ZADD", key.names, 0, name)
  end
end
