-- Appends entries, or gives 0 and does nothing if the record of an erasure has changed, or the stream has an entry after `last`.
-- An entry is a count, and that many names and values.
local stream, record = unpack(KEYS)
local erasure, last = unpack(ARGV, 1, 2)
if not has_record(record, erasure) then
  return 0
end
for _, entry in ipairs(redis.call('XRANGE', stream, last, '+', 'COUNT', 2)) do
  if entry[1] ~= last then
    return 0
  end
end

local at = 3
while ARGV[at] do
  local count = tonumber(ARGV[at])
  redis.call('XADD', stream, '*', unpack(ARGV, at + 1, at + count))
  at = at + 1 + count
end
return 1
