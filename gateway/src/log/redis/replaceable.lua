-- Lua cannot pass a command many more arguments than this.
local MOST_FIELDS = 7000

-- All that `replace.lua` needs to know of a stream, or else an error, since a script that fails keeps what it has written.
local function survey(stream, record, permit, through)
  local commands = {
    { 'XTRIM', stream, 'MAXLEN', 0 }, { 'XSETID', stream, through }, { 'XADD', stream, through, '', '' },
    { 'XGROUP', 'SETID', stream, '', through }, { 'UNLINK', permit }, { 'SET', record, '' },
  }
  for _, command in ipairs(commands) do
    if not redis.acl_check_cmd(unpack(command)) then
      return redis.error_reply('NOPERM this user may not run ' .. command[1] .. ', which a purge needs')
    end
  end
  local found = { groups = {}, later = {}, is_behind = false }
  if redis.call('XLEN', stream) == 0 then
    return found
  end
  local info = redis.call('XINFO', 'STREAM', stream, 'FULL', 'COUNT', 1)
  found.last_id = field(info, 'last-generated-id')
  for _, group in ipairs(field(info, 'groups')) do
    local delivered, pending = field(group, 'last-delivered-id'), field(group, 'pending')[1]
    found.groups[field(group, 'name')] = delivered
    found.is_behind = found.is_behind or (pending ~= nil and padded(pending[1]) <= padded(through))
      or (padded(delivered) < padded(through) and #redis.call('XRANGE', stream, '(' .. delivered, through, 'COUNT', 1) > 0)
  end
  for _, entry in ipairs(redis.call('XRANGE', stream, through, '+')) do
    if entry[1] ~= through then
      if #entry[2] > MOST_FIELDS then
        return redis.error_reply('ERR the entry ' .. entry[1] .. ' has too many fields for a purge to keep it')
      end
      found.later[#found.later + 1] = entry
    end
  end
  return found
end

