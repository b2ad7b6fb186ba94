-- Removes the archived entries of a stream, but for the last, unless it is no longer the stream that was read.
-- The arguments are the permit, the first entry and that last one. An entry is an id, a count, and that many names and values.
local function is_as_given(entry, at)
  if not entry or entry[1] ~= ARGV[at] or #entry[2] ~= tonumber(ARGV[at + 1]) then
    return false
  end
  for nth, field in ipairs(entry[2]) do
    if field ~= ARGV[at + 1 + nth] then
      return false
    end
  end
  return true
end

local last = 4 + tonumber(ARGV[3])
if redis.call('GET', KEYS[2]) == ARGV[1]
  and is_as_given(redis.call('XRANGE', KEYS[1], '-', '+', 'COUNT', 1)[1], 2)
  and is_as_given(redis.call('XRANGE', KEYS[1], ARGV[last], ARGV[last])[1], last) then
  redis.call('XTRIM', KEYS[1], 'MINID', ARGV[last])
  redis.call('UNLINK', KEYS[2])
  return 1
end
return 0
