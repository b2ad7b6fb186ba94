//! Reads the replies of stream commands, in either version of the protocol.

use redis::{ErrorKind, RedisError, RedisResult, Value};

use crate::log::{Entry, EntryId, Head};

pub(super) fn entries(reply: Value, event_field: &str) -> RedisResult<Vec<Entry>> {
    let Value::Array(items) = reply else { return Err(unexpected()) };
    items.into_iter().map(|item| entry(item, event_field).ok_or_else(unexpected)).collect()
}

fn entry(item: Value, event_field: &str) -> Option<Entry> {
    let Ok([Value::BulkString(id), fields]) = <[Value; 2]>::try_from(item.into_sequence().ok()?)
    else {
        return None;
    };
    let mut entry = Entry { id: str::from_utf8(&id).ok()?.parse().ok()?, ..Entry::default() };
    for field in fields.into_map_iter().ok()? {
        let (Value::BulkString(name), Value::BulkString(value)) = field else { continue };
        match &*name {
            name if name == event_field.as_bytes() => entry.event = Some(value),
            b"seq" => entry.seq = Some(value),
            b"writer" => entry.writer = Some(value),
            b"index" => entry.index = Some(value),
            _ => {}
        }
    }
    Some(entry)
}

/// The id that the last of several `XADD`s gave.
pub(super) fn last_id(mut replies: Vec<Value>) -> RedisResult<EntryId> {
    let id: String = redis::from_redis_value(replies.pop().ok_or_else(unexpected)?)?;
    id.parse().map_err(|_| unexpected())
}

/// `XINFO STREAM` gains fields with each release, so they are read by name.
pub(super) fn head(reply: Value) -> RedisResult<Head> {
    let (mut first, mut length, mut added) = (None, None, None);
    for (name, value) in reply.into_map_iter().map_err(|_| unexpected())? {
        match (redis::from_redis_value::<String>(name)?.as_str(), value) {
            ("length", Value::Int(count)) => length = Some(count),
            ("entries-added", Value::Int(count)) => added = Some(count),
            ("first-entry", value) => first = entry(value, "").map(|entry| entry.id),
            _ => {}
        }
    }
    let too_old = || {
        redis::make_extension_error(
            "VERSION".into(),
            Some("Foldgate needs Redis 7.0 or later".into()),
        )
    };
    let (length, added) = length.zip(added).ok_or_else(too_old)?;
    Ok(Head { first, removed: added.saturating_sub(length).try_into().unwrap_or_default() })
}

fn unexpected() -> RedisError {
    (ErrorKind::UnexpectedReturnType, "the reply is not a stream's").into()
}
