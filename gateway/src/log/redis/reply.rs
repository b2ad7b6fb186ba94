//! Reads the replies of stream commands, in each of the forms that they come in.

use bytes::Bytes;
use redis::{ErrorKind, RedisError, RedisResult, Value};
use redis_protocol::resp2::types::RangeFrame;
use rmp::decode::{read_array_len, read_str_len};

use crate::log::{Entry, EntryId, FromFields, Head, Page};

/// An `XRANGE` reply from the redis crate, in either version of the protocol.
pub(super) fn entries<E: FromFields>(reply: Value, event_field: &str) -> RedisResult<Vec<E>> {
    let Value::Array(items) = reply else { return Err(unexpected()) };
    items.into_iter().map(|item| entry(item, event_field).ok_or_else(unexpected)).collect()
}

fn entry<E: FromFields>(item: Value, event_field: &str) -> Option<E> {
    let Ok([Value::BulkString(id), fields]) = <[Value; 2]>::try_from(item.into_sequence().ok()?)
    else {
        return None;
    };
    let mut entry: E = entry_with_id(&id)?;
    for field in fields.into_map_iter().ok()? {
        let (Value::BulkString(name), Value::BulkString(value)) = field else { continue };
        entry.add_field(&name, value.into(), event_field);
    }
    Some(entry)
}

/// An `XRANGE` reply that is still in its buffer. `None` if it is an error.
pub(super) fn entries_in(
    buffer: &Bytes,
    reply: &RangeFrame,
    event_field: &str,
) -> Option<Vec<Entry>> {
    use RangeFrame::{Array, BulkString};
    let Array(items) = reply else { return None };
    let mut entries = Vec::with_capacity(items.len());
    for item in items {
        let Array(item) = item else { return None };
        let [BulkString(id), Array(fields)] = &item[..] else { return None };
        let mut entry: Entry = entry_with_id(&buffer[id.0..id.1])?;
        for field in fields.as_chunks().0 {
            let [BulkString(name), BulkString(value)] = field else { continue };
            entry.add_field(&buffer[name.0..name.1], buffer.slice(value.0..value.1), event_field);
        }
        entries.push(entry);
    }
    Some(entries)
}

/// The reply of `page.lua`.
pub(super) fn packed_page<E: FromFields>(reply: Value, event_field: &str) -> RedisResult<Page<E>> {
    let (more, parts): (bool, Vec<Value>) = redis::from_redis_value(reply)?;
    let mut entries = Vec::new();
    for part in parts {
        let Value::BulkString(part) = part else { return Err(unexpected()) };
        unpack(&part.into(), event_field, &mut entries).ok_or_else(unexpected)?;
    }
    Ok(Page { entries, more })
}

fn unpack<E: FromFields>(part: &Bytes, event_field: &str, entries: &mut Vec<E>) -> Option<()> {
    fn string<'a>(rest: &mut &'a [u8]) -> Option<&'a [u8]> {
        let length = read_str_len(rest).ok()?;
        rest.split_off(..length as usize)
    }
    let rest = &mut &part[..];
    for _ in 0..read_array_len(rest).ok()? {
        read_array_len(rest).ok()?;
        let mut entry: E = entry_with_id(string(rest)?)?;
        for _ in 0..read_array_len(rest).ok()? / 2 {
            let (name, value) = (string(rest)?, string(rest)?);
            entry.add_field(name, part.slice_ref(value), event_field);
        }
        entries.push(entry);
    }
    Some(())
}

fn entry_with_id<E: FromFields>(id: &[u8]) -> Option<E> {
    Some(E::with_id(str::from_utf8(id).ok()?.parse().ok()?))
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
            ("first-entry", value) => first = entry(value, "").map(|entry: Entry| entry.id),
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
