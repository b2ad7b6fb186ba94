-- Runs commands and renews the lease, if the index is as its keeper left it.
local lease, records, order = unpack(KEYS)
local replica, lease_ms, stamp, next_stamp = unpack(ARGV, 1, 4)
if redis.call('HMGET', records, '!stamp')[1] ~= stamp or not redis.call('ZSCORE', order, '!') then
  return 0
end
redis.call('HSET', records, '!stamp', next_stamp)
redis.call('SET', lease, replica, 'PX', lease_ms)
-- Each command is the number of its key, its name, and the rest.
for _, command in ipairs(cjson.decode(ARGV[5])) do
  redis.call(command[2], KEYS[command[1]], unpack(command, 3))
end
return 1
