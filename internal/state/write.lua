-- Stores entries in one table, and evicts by the same rule as the cache. For
-- each write it returns "", or the stored entry that conflicts with it.
--
-- KEYS[1] is the prefix of the table's keys, which are:
--   CALLER:KEY     an entry
--   expiry         a sorted set of every CALLER:KEY, by when it expires
--   expiry:CALLER  the same for one caller
--   sizes          a hash of the bytes of each CALLER:KEY, each CALLER and the total
-- Every key has a time to live, so a table that nobody uses disappears.
local prefix = KEYS[1]
local max_bytes, max_age_ms, now = tonumber(ARGV[1]), ARGV[2], ARGV[3]
local expiry, sizes = prefix .. "expiry", prefix .. "sizes"

local function caller_of(name)
  return name:sub(1, 32)
end

local function size(field)
  return tonumber(redis.call("HGET", sizes, field)) or 0
end

local function resize(name, bytes)
  local growth = bytes - size(name)
  for _, field in ipairs({ name, caller_of(name), "total" }) do
    if redis.call("HINCRBY", sizes, field, growth) <= 0 then
      redis.call("HDEL", sizes, field)
    end
  end
end

local function remove(name)
  resize(name, 0)
  redis.call("DEL", prefix .. name)
  redis.call("ZREM", expiry, name)
  redis.call("ZREM", expiry .. ":" .. caller_of(name), name)
end

local function oldest(index)
  return redis.call("ZRANGE", index, 0, 0)[1]
end

local function put(name, entry, expires, bytes)
  local caller = caller_of(name)
  local own = expiry .. ":" .. caller
  -- This comes first, because a full server refuses only a script's first write.
  redis.call("SET", prefix .. name, entry, "PX", max_age_ms)
  redis.call("ZADD", expiry, expires, name)
  redis.call("ZADD", own, expires, name)
  resize(name, bytes)
  for _, key in ipairs({ expiry, own, sizes }) do
    redis.call("PEXPIRE", key, max_age_ms)
  end
  while size("total") > max_bytes do
    local victim = size(caller) > max_bytes / 2 and oldest(own) or oldest(expiry)
    if not victim then
      -- The server has evicted the index, so the count begins again.
      redis.call("DEL", sizes)
      return
    end
    remove(victim)
  end
end

local conflicts = {}
for i = 4, #ARGV, 5 do
  local name, base, entry, expires, bytes = unpack(ARGV, i, i + 4)
  local header = redis.call("GETRANGE", prefix .. name, 0, 19)
  if base == "" or #header < 20 or header:sub(1, 8) == base then
    put(name, entry, expires, tonumber(bytes))
    table.insert(conflicts, "")
  else
    table.insert(conflicts, redis.call("GET", prefix .. name))
  end
end

for _, name in ipairs(redis.call("ZRANGEBYSCORE", expiry, "-inf", now, "LIMIT", 0, 256)) do
  remove(name)
end
return conflicts
