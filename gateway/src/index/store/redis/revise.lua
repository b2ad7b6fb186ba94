#!lua flags=allow-oom
-- Replaces a session's record, if it is still the one that was read. With no new one, it removes the record and the
-- members that follow in the arguments.
local lease, records, order, changes = KEYS[1], KEYS[2], KEYS[3], KEYS[4]
local session, record, stamp, changes_kept, new = unpack(ARGV, 1, 5)
local found = redis.call('HMGET', records, session, '!forgotten', '!stamp')
if (found[1] or '') ~= record then
  return 0
elseif not (found[1] or found[3]) then
  return 1
end
-- A keeper may be about to store what it read before the erasure or purge, so it must be told. Its next commit takes the note.
-- With no keeper, the note would only grow. A new stamp then stops any that may be asleep.
if redis.call('GET', lease) then
  redis.call('HSET', records, '!forgotten', (found[2] or '') .. ' ' .. session)
else
  redis.call('HSET', records, '!forgotten', '', '!stamp', stamp)
end
if not found[1] then
  return 1
end
redis.call('XADD', changes, 'MAXLEN', changes_kept, '*', 'stamp', stamp, 'sessions', session)
if new ~= '' then
  redis.call('HSET', records, session, new)
  return 1
end
for at = 6, #ARGV do
  redis.call('ZREM', order, ARGV[at])
end
redis.call('HDEL', records, session)
return 1
