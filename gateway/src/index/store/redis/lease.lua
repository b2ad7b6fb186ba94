#!lua flags=allow-oom
-- Makes a replica the keeper unless another is, and gives when the index was begun and whether it is built.
local lease, records, order, changes, activity = KEYS[1], KEYS[2], KEYS[3], KEYS[4], KEYS[5]
local replica, lease_ms, stamp, changes_kept = ARGV[1], ARGV[2], ARGV[3], ARGV[4]
local keeper = redis.call('GET', lease)
if keeper and keeper ~= replica then
  return false
end
-- A script that fails keeps what it has written. So whatever could stop a commit halfway, such as a
-- command that this user lacks or a key of another type, is met here first.
redis.call('XLEN', activity)
redis.call('HDEL', records, '!unused')
redis.call('ZREM', order, '!unused')
-- An entry with no sessions has every replica read its lists afresh.
local entry_id = redis.call('XADD', changes, 'MAXLEN', changes_kept, '*', 'stamp', stamp, 'sessions', '')
-- One key is no use without the other.
if not (redis.call('HMGET', records, '!since')[1] and redis.call('ZSCORE', order, '!')) then
  redis.call('UNLINK', records, order)
  redis.call('ZADD', order, 0, '!')
  -- That entry's id tells the time by Redis's clock, which some hosts let no script ask for.
  redis.call('HSET', records, '!since', string.match(entry_id, '%d+'))
end
redis.call('HSET', records, '!stamp', stamp)
redis.call('SET', lease, replica, 'PX', lease_ms)
return redis.call('HMGET', records, '!since', '!built')
