-- Returns the entry at each key, or "" if there is none. ARGV has the revision
-- that the reader knows for each key. If that is the stored one, the entry's
-- 20-byte header is enough.
local entries = {}
for i, key in ipairs(KEYS) do
  local header = redis.call("GETRANGE", key, 0, 19)
  if header == "" or header:sub(1, 8) == ARGV[i] then
    entries[i] = header
  else
    entries[i] = redis.call("GET", key)
  end
end
return entries
