-- Makes a replica the keeper unless another is, and gives when the index was begun and whether it is built.
local lease, records, order, bulletins, activity = unpack(KEYS)
local replica, lease_ms, stamp, bulletins_kept = unpack(ARGV)
local keeper = redis.call('GET', lease)
if keeper and keeper ~= replica then
  return false
end
-- A script that fails keeps what it has written. So whatever could stop a commit halfway, such as a
-- command that this user lacks or a key of another type, is met here first.
redis.call('XLEN', activity)
redis.call('HDEL', records, '!unused')
redis.call('ZREM', order, '!unused')
-- A bulletin with no sessions has every replica read its lists afresh.
redis.call('XADD', bulletins, 'MAXLEN', bulletins_kept, '*', 'stamp', stamp, 'sessions', '')
-- One key is no use without the other.
if not (redis.call('HMGET', records, '!since')[1] and redis.call('ZSCORE', order, '!')) then
  local now = redis.call('TIME')
  redis.call('UNLINK', records, order)
  redis.call('ZADD', order, 0, '!')
  redis.call('HSET', records, '!since', string.format('%d%03d', now[1], now[2] / 1000))
end
redis.call('HSET', records, '!stamp', stamp)
redis.call('SET', lease, replica, 'PX', lease_ms)
return redis.call('HMGET', records, '!since', '!built')
