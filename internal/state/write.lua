-- Stores entries in one table, and evicts by the same rule as the cache.
--
-- After the table's prefix, its keys are:
--   CALLER:KEY     an entry, for which this is also its name
--   expiry         a sorted set of every name, by when it expires
--   expiry:CALLER  the same for one caller
--   sizes          a hash of the bytes of each name, each CALLER and the total
-- Every key has a time to live, so a table that nobody uses disappears.
--
-- A script may touch only the keys in KEYS, and nobody knows beforehand which
-- entries it will evict. So it takes those out of expiry and sizes and returns
-- their names, and the next call passes their keys to be deleted.
--
-- KEYS has expiry and sizes, and then an entry's key and its caller's set for
-- each write and for each evicted entry. The reply has "" or the conflicting
-- entry for each write, and then the names that were evicted.
local expiry, sizes = KEYS[1], KEYS[2]
local max_bytes, max_age_ms, now = tonumber(ARGV[1]), ARGV[2], ARGV[3]
local writes = (#ARGV - 3) / 4
local reply, evicted = {}, {}

local function name_of(key)
  return key:sub(-65)
end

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

local function evict(name)
  resize(name, 0)
  redis.call("ZREM", expiry, name)
  table.insert(evicted, name)
end

local function oldest(index)
  return redis.call("ZRANGE", index, 0, 0)[1]
end

local function put(key, own, entry, expires, bytes)
  local name = name_of(key)
  -- This comes first, because a full server refuses only a script's first write.
  redis.call("SET", key, entry, "PX", max_age_ms)
  redis.call("ZADD", expiry, expires, name)
  redis.call("ZADD", own, expires, name)
  resize(name, bytes)
  for _, index in ipairs({ expiry, own, sizes }) do
    redis.call("PEXPIRE", index, max_age_ms)
  end
  while size("total") > max_bytes do
    local victim = size(caller_of(name)) > max_bytes / 2 and oldest(own) or oldest(expiry)
    if not victim then
      -- The server has evicted the index, so the count begins again.
      redis.call("DEL", sizes)
      return
    end
    redis.call("ZREM", own, victim)
    evict(victim)
  end
end

for i = 1, writes do
  local key, own = KEYS[2 * i + 1], KEYS[2 * i + 2]
  local base, entry, expires, bytes = unpack(ARGV, 4 * i, 4 * i + 3)
  local header = redis.call("GETRANGE", key, 0, 19)
  if base == "" or #header < 20 or header:sub(1, 8) == base then
    put(key, own, entry, expires, tonumber(bytes))
    reply[i] = ""
  else
    reply[i] = redis.call("GET", key)
  end
end

for i = 2 * writes + 3, #KEYS, 2 do
  local name = name_of(KEYS[i])
  -- An entry that has been written again since its eviction stays.
  if not redis.call("ZSCORE", expiry, name) then
    redis.call("DEL", KEYS[i])
    redis.call("ZREM", KEYS[i + 1], name)
  end
end

for _, name in ipairs(redis.call("ZRANGEBYSCORE", expiry, "-inf", now, "LIMIT", 0, 256)) do
  evict(name)
end
for _, name in ipairs(evicted) do
  table.insert(reply, name)
end
return reply
