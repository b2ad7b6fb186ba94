-- XRANGE with a limit on bytes, which Redis itself lacks.
-- Gives whether the log may go on, and the entries as strings of MessagePack.
local from, left, room, step = ARGV[1], tonumber(ARGV[2]), tonumber(ARGV[3]), tonumber(ARGV[4])
local parts, taken = {}, 0
-- A reader asks again for the last entry that it has, so it needs two to get on.
while left > 0 and (room > 0 or taken < 2) do
  local count = math.min(step, left)
  local entries = redis.call('XRANGE', KEYS[1], from, '+', 'COUNT', count)
  local part = cmsgpack.pack(entries)
  if #part > room and #entries > 1 then
    step = 1
  else
    parts[#parts + 1] = part
    if #entries < count or entries[count][1] == '18446744073709551615-18446744073709551615' then
      return { 0, parts }
    end
    from, left, room, taken = '(' .. entries[count][1], left - count, room - #part, taken + count
  end
end
return { 1, parts }
