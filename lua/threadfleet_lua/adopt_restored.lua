-- Puts restored keys in the place of the fleet's in one step, and marks every message so far as
-- handled. Without `staging`, it only checks that it could.
-- args: prefix, staging?, replace, disposable (how such keys start), accounts
-- Returns: occupied_by?
local DISCORD_EPOCH = 1420070400000

local function keys_under(prefix)
  local found, scan = {}, "0"
  repeat
    local page = call("SCAN", scan, "MATCH", prefix .. ":*", "COUNT", 1000)
    for _, name in ipairs(page[2]) do found[name] = string.sub(name, #prefix + 2) end
    scan = page[1]
  until scan == "0"
  return found
end

local function starts_with(text, start)
  return string.sub(text, 1, #start) == start
end

local function is_disposable(name)
  for _, start in ipairs(args.disposable) do
    if starts_with(name, start) then return true end
  end
end

local restored = args.staging and keys_under(args.staging)
if restored and not next(restored) then return {} end -- a repeat
local present = keys_under(args.prefix)
for name in pairs(present) do
  if not (args.replace or is_disposable(name)) then return {occupied_by = name} end
end
if not restored then return {} end

even_when_full()
for name in pairs(present) do
  if name ~= key.paused and name ~= key.processes then call("UNLINK", name) end
end
local newest_message = string.format("%.0f", (now - DISCORD_EPOCH) * 2 ^ 22)
for staged, rest in pairs(restored) do
  local name = args.prefix .. ":" .. rest
  call("RENAME", staged, name)
  if starts_with(name, key.binding("")) then
    -- pcall: a key of the wrong type must not stop this halfway.
    redis.pcall("HSET", name, "cursor", newest_message, "since", newest_message)
    redis.pcall("HDEL", name, "opening")
  elseif starts_with(name, key.watermark("")) then
    call("SET", name, newest_message)
  end
end
for _, account in ipairs(args.accounts) do call("SET", key.watermark(account), newest_message) end
return {}
