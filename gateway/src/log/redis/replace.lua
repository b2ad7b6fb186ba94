-- Replaces a session's record, and puts new entries in place of all up to the last one's id. It gives 1, or does nothing
-- and gives 0 if something came between, or 2 if a consumer group is behind.
-- The key stays, and so do its time to live, its consumer groups and those who wait on it.
-- A new entry is an id, a count, and that many names and values.
local stream, record, permit = unpack(KEYS)
local old, new, lasts_ms, first, first_hash, last, last_hash, through, stamp, purged_at = unpack(ARGV, 1, 10)
local is_archived = last == ''
local head = redis.call('XRANGE', stream, '-', '+', 'COUNT', 1)[1]
if (head and head[1] or '') ~= first
  or not (has_record(record, old) and has_entry(stream, first, first_hash) and has_entry(stream, last, last_hash)) then
  return 0
end

if through ~= '' then
  local found = survey(stream, record, permit, through)
  if found.err then
    return found
  elseif found.is_behind and not is_archived then
    return 2
  end
  -- An empty stream may go back to any id that is not below the highest that XDEL has removed.
  redis.call('XTRIM', stream, 'MAXLEN', 0)
  redis.call('XSETID', stream, found.last_id, 'MAXDELETEDID', '0-1')
  -- What the archive has counts as trimmed.
  local at, added = 11, is_archived and 1 or 0
  redis.call('XSETID', stream, '0-1', 'ENTRIESADDED', added)
  while ARGV[at] do
    local count = tonumber(ARGV[at + 1])
    redis.call('XADD', stream, ARGV[at], unpack(ARGV, at + 2, at + 1 + count))
    at, added = at + 2 + count, added + 1
  end
  for _, entry in ipairs(found.later) do
    -- A reader that has got as far as this entry must notice the change too. An archive announces it.
    if not is_archived then
      table.insert(entry[2], stamp)
      table.insert(entry[2], purged_at)
    end
    redis.call('XADD', stream, entry[1], unpack(entry[2]))
  end
  if padded(found.last_id) > padded(through) then
    redis.call('XSETID', stream, found.last_id)
  end
  for name, delivered in pairs(found.groups) do
    local read = added
    for _, entry in ipairs(found.later) do
      read = read + (padded(entry[1]) <= padded(delivered) and 1 or 0)
    end
    delivered = padded(delivered) < padded(through) and through or delivered
    redis.call('XGROUP', 'SETID', stream, name, delivered, 'ENTRIESREAD', read)
  end
end

redis.call('UNLINK', permit)
set_record(record, new, lasts_ms)
return 1
