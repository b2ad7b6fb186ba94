-- Several ranges of the order as of one moment, so that a session that moves between two is in one.
local members = {}
for at = 3, #ARGV, 2 do
  local above, below, range = '(' .. ARGV[at], '(' .. ARGV[at + 1]
  if ARGV[1] == 'high' then
    range = redis.call('ZRANGE', KEYS[1], below, above, 'BYLEX', 'REV', 'LIMIT', 0, ARGV[2])
  else
    range = redis.call('ZRANGE', KEYS[1], above, below, 'BYLEX', 'LIMIT', 0, ARGV[2])
  end
  for _, member in ipairs(range) do
    members[#members + 1] = member
  end
end
return members
