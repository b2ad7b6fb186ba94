-- Whether a session's record is still the one that was read, which `name` stands for.
local function has_record(key, name)
  local stored = redis.call('GET', key)
  stored = stored and cjson.decode(stored)
  local purged_at = stored and stored.purge and stored.purge.at or 0
  return (stored and string.format('%.0f-%.0f-%.0f', stored.at or 0, stored.step or 0, purged_at) or '') == name
end

local function set_record(key, json, lasts_ms)
  if lasts_ms == '' then
    redis.call('SET', key, json)
  else
    redis.call('SET', key, json, 'PX', lasts_ms)
  end
end

-- Whether the stream has an entry with this id, and an event with this hash. An empty one of either stands for any.
local function has_entry(stream, id, hash)
  if id == '' then
    return true
  end
  local entry = redis.call('XRANGE', stream, id, id)[1]
  for _, value in ipairs(entry and entry[2] or {}) do
    if hash == '' or redis.sha1hex(value) == hash then
      return true
    end
  end
  return false
end

