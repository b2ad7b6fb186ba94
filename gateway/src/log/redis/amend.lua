-- Replaces the record of a session's erasure and removes entries, or gives 0 and does nothing.
local stream, record, permit, note = unpack(KEYS)
local old, new, lasts_ms, seen, seen_hash, removal, bound = unpack(ARGV, 1, 7)
if not (has_record(record, old) and has_entry(stream, seen, seen_hash)) then
  return 0
end

-- The arguments go on with the permit, and the id and hash of each of the stream's last entries.
if removal == 'unchanged' then
  local from_last = redis.call('XRANGE', stream, bound == '' and '-' or bound, '+', 'COUNT', 2)
  if #from_last ~= (bound == '' and 0 or 1) or ARGV[8] ~= '' and redis.call('GET', permit) ~= ARGV[8] then
    return 0
  end
  -- A move that has outlived its stream may yet commit entries that the erasure has not seen.
  if bound == '' and tonumber(ARGV[8]) then
    return 0
  end
  for at = 9, #ARGV, 2 do
    if not has_entry(stream, ARGV[at], ARGV[at + 1]) then
      return 0
    end
  end
end

if removal == 'entries' then
  -- A script that fails keeps what it has written, so a right that is lacking is met first.
  if ARGV[8] then
    redis.call('XDEL', stream, '0-0')
  end
  if bound ~= '' then
    redis.call('XTRIM', stream, 'MINID', bound)
  end
  for at = 8, #ARGV do
    redis.call('XDEL', stream, ARGV[at])
  end
else
  local writers = cjson.decode(new).writers
  for _, entry in ipairs(redis.call('XRANGE', stream, bound == '' and '-' or bound, '+')) do
    local fields, writer = entry[2], nil
    for at = 1, #fields, 2 do
      writer = fields[at] == 'writer' and fields[at + 1] or writer
    end
    if entry[1] ~= bound and not (writer and writers[writer] or not writer and removal == 'unnamed') then
      return 0
    end
  end
  if removal == 'named' and has_groups(stream) then
    -- Only late entries go. A group that was made after the erasure is for the new log.
    redis.call('XTRIM', stream, 'MAXLEN', 0)
  else
    -- Adding an entry has Redis signal even a key that was gone.
    redis.pcall('XADD', stream, '*', 'erased', '')
    redis.call('UNLINK', stream)
  end
  redis.call('UNLINK', note)
end

redis.call('UNLINK', permit)
set_record(record, new, lasts_ms)
return 1
