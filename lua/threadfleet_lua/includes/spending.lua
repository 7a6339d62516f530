local DAY = 24 * 3600 * 1000

local function spent_today(user)
  return key.spent(user .. ":" .. math.floor(now / DAY))
end

local function refuse_spender(user)
  if not (config.daily_cost > 0 or config.daily_tokens > 0) then return end
  local spent = read_hash(spent_today(user)) or {}
  for _, cap in ipairs({{"cost", config.daily_cost}, {"tokens", config.daily_tokens}}) do
    local measure, limit = unpack(cap)
    if limit > 0 and (tonumber(spent[measure]) or 0) >= limit then
      local midnight = (math.floor(now / DAY) + 1) * DAY / 1000
      return refuse("daily_cap", {measure = measure, limit = limit, midnight = midnight})
    end
  end
end

local function record_spending(session, user, usage)
  for _, measure in ipairs({"cost", "tokens"}) do
    if usage[measure] then
      call("HINCRBYFLOAT", key.session(session.id), "total_" .. measure, usage[measure])
      call("HINCRBYFLOAT", spent_today(user), measure, usage[measure])
      call("PEXPIRE", spent_today(user), DAY)
    end
  end
end
