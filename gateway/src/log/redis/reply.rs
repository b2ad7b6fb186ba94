//! Reads the replies of stream commands, in each of the forms that they come in.

use std::io;

use bytes::{Buf, Bytes};
use redis::{ErrorKind, RedisError, RedisResult, Value};
use rmp::decode::{read_array_len, read_str_len};

use crate::log::{Entry, EntryId, FromFields, Head, Page, PageSize};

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

#[derive(Debug, PartialEq)]
pub(super) enum RangeReply<E> {
    Entries(Vec<E>),
    Error,
    Unfinished,
}

/// Takes an `XRANGE` reply in RESP2 from the start of `buffer`, if all of it is there.
///
/// A general parser allocates for each list, which costs more than folding the entries.
pub(super) fn take_range<E: FromFields>(
    buffer: &mut Bytes,
    event_field: &str,
) -> io::Result<RangeReply<E>> {
    let mut rest = Resp(buffer);
    let reply = match buffer.first() {
        Some(b'-') => rest.line().map(|_| RangeReply::Error),
        _ => rest.entries(buffer, event_field).map(RangeReply::Entries),
    };
    match reply {
        Ok(reply) => {
            buffer.advance(buffer.len() - rest.0.len());
            Ok(reply)
        }
        Err(io::ErrorKind::UnexpectedEof) => Ok(RangeReply::Unfinished),
        Err(kind) => Err(kind.into()),
    }
}

/// What is left to read of a buffer.
struct Resp<'a>(&'a [u8]);

impl<'a> Resp<'a> {
    fn entries<E: FromFields>(
        &mut self,
        buffer: &Bytes,
        event_field: &str,
    ) -> Result<Vec<E>, io::ErrorKind> {
        let count = self.length(b'*')?;
        let mut entries = Vec::with_capacity(count.min(2 * PageSize::LARGEST));
        for _ in 0..count {
            self.length(b'*')?;
            let mut entry: E = entry_with_id(self.string()?).ok_or(io::ErrorKind::InvalidData)?;
            for _ in 0..self.length(b'*')? / 2 {
                let (name, value) = (self.string()?, self.string()?);
                entry.add_field(name, buffer.slice_ref(value), event_field);
            }
            entries.push(entry);
        }
        Ok(entries)
    }

    fn string(&mut self) -> Result<&'a [u8], io::ErrorKind> {
        let length = self.length(b'$')?;
        let line = self.0.split_off(..length.saturating_add("\r\n".len()));
        Ok(&line.ok_or(io::ErrorKind::UnexpectedEof)?[..length])
    }

    /// From the line that begins a list or a string, with this mark.
    fn length(&mut self, mark: u8) -> Result<usize, io::ErrorKind> {
        let digits = self.line()?.strip_prefix(&[mark]).and_then(|it| it.strip_suffix(b"\r\n"));
        let length = digits.and_then(number).and_then(|length| length.try_into().ok());
        length.ok_or(io::ErrorKind::InvalidData)
    }

    fn line(&mut self) -> Result<&'a [u8], io::ErrorKind> {
        let end = self.0.iter().position(|byte| *byte == b'\n');
        end.and_then(|end| self.0.split_off(..=end)).ok_or(io::ErrorKind::UnexpectedEof)
    }
}

fn number(digits: &[u8]) -> Option<u64> {
    let add = |sum: u64, digit: &u8| {
        sum.checked_mul(10)?.checked_add(char::from(*digit).to_digit(10)?.into())
    };
    digits.iter().try_fold(0, add).filter(|_| !digits.is_empty())
}

/// The reply of `page.lua`.
pub(super) fn packed_page<E: FromFields>(reply: Value, event_field: &str) -> RedisResult<Page<E>> {
    let (more, parts): (bool, Vec<Value>) = redis::from_redis_value(reply)?;
    let mut entries = Vec::with_capacity(parts.len() * PageSize::BLIND);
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
    let (millis, counter) = id.split_at(id.iter().rposition(|byte| *byte == b'-')?);
    Some(E::with_id(EntryId::new(number(millis)?, number(&counter[1..])?)))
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

/// How many nodes a stream has, from `XINFO STREAM`.
pub(super) fn nodes(reply: Value) -> Option<usize> {
    let name = Value::BulkString("radix-tree-keys".into());
    redis::from_redis_value(reply.into_map_iter().ok()?.find(|(it, _)| *it == name)?.1).ok()
}

fn unexpected() -> RedisError {
    (ErrorKind::UnexpectedReturnType, "the reply is not a stream's").into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reply_is_taken_only_once_it_is_whole_and_anything_else_is_refused() {
        let range = "*1\r\n*2\r\n$4\r\n17-2\r\n*4\r\n$3\r\nseq\r\n$0\r\n\r\n$5\r\nevent\r\n$4\r\n{\r\n}\r\n";
        let (seq, event) = (Some("".into()), Some("{\r\n}".into()));
        let entry = Entry { id: EntryId::new(17, 2), seq, event, ..Entry::default() };
        for (text, reply) in [
            (range, RangeReply::Entries(vec![entry])),
            ("*0\r\n", RangeReply::Entries(Vec::new())),
            ("-MOVED 1 127.0.0.1:1\r\n", RangeReply::Error),
        ] {
            for cut in 0..text.len() {
                let mut buffer = Bytes::from(&text[..cut]);
                assert_eq!(
                    take_range(&mut buffer, "event").unwrap(),
                    RangeReply::<Entry>::Unfinished
                );
                assert_eq!(buffer, text[..cut]);
            }
            let mut buffer = Bytes::from(format!("{text}*2"));
            assert_eq!(take_range(&mut buffer, "event").unwrap(), reply);
            assert_eq!(buffer, "*2");
        }
        for text in
            ["+OK\r\n", "*-1\r\n", "*\r\n", "*1\r\n*2\r\n$2\r\n17\r\n", "*1\r\n*2\r\n:1\r\n"]
        {
            assert!(take_range::<Entry>(&mut text.into(), "event").is_err(), "{text}");
        }
    }
}
