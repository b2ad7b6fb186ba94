//! A short cut for the event that makes up most of a log: a delta, plainly written.
//!
//! It leaves to serde whatever it does not expect.

use super::wire::{Chunk, ChunkKind, Kind, Wire};
use crate::{
    event::Delta,
    formats::json::{Millis, Str},
    mend::string_length,
};

pub(super) fn scan(text: &str) -> Option<Wire<'_>> {
    let mut scanner = Scanner { rest: text.strip_prefix(r#"{"type""#)? };
    scanner.skip(b':')?;
    scanner.rest = scanner.rest.strip_prefix(r#""assistant/chunk""#)?;
    let (mut seq, mut time, mut wire) = (None, None, None);
    scanner.members(b',', |key, value| match key {
        "seq" => once(&mut seq, value.number()?),
        "time" => once(&mut time, Millis::of(value.number()? as f64).0?),
        "data" => once(&mut wire, data(value)?),
        _ => None,
    })?;
    scanner.rest.is_empty().then_some(Wire { seq, time, ..wire? })
}

fn data<'a>(scanner: &mut Scanner<'a>) -> Option<Wire<'a>> {
    let (mut turn, mut step, mut found) = (None, None, None);
    scanner.members(b'{', |key, value| match key {
        "turn" => once(&mut turn, value.number()?),
        "step" => once(&mut step, value.number()?),
        "chunk" => once(&mut found, chunk(value)?),
        _ => None,
    })?;
    Some(Wire { seq: None, time: None, turn, step, payload: Kind::Chunk(found?) })
}

fn chunk<'a>(scanner: &mut Scanner<'a>) -> Option<Chunk<'a>> {
    let (mut kind, mut index, mut text, mut id, mut name) = (None, None, None, None, None);
    scanner.members(b'{', |key, value| match key {
        "type" => once(&mut kind, value.word()?),
        "index" => once(&mut index, value.number()?),
        "text" | "argumentsDelta" => once(&mut text, value.delta()?),
        "id" => once(&mut id, Str(value.word()?.into())),
        "name" => once(&mut name, Str(value.word()?.into())),
        _ => None,
    })?;
    let kind = match kind? {
        "text-delta" => ChunkKind::TextDelta,
        "reasoning-delta" => ChunkKind::ReasoningDelta,
        "tool-call-delta" => ChunkKind::ToolCallDelta,
        _ => return None,
    };
    Some(Chunk { kind, index, text, id, name, block: None, usage: None })
}

fn once<T>(field: &mut Option<T>, value: T) -> Option<()> {
    field.is_none().then(|| *field = Some(value))
}

struct Scanner<'a> {
    rest: &'a str,
}

impl<'a> Scanner<'a> {
    /// Reads from `opener` to the end of the object. `member` must read each value.
    fn members(
        &mut self,
        opener: u8,
        mut member: impl FnMut(&'a str, &mut Self) -> Option<()>,
    ) -> Option<()> {
        self.skip(opener)?;
        loop {
            let key = self.word()?;
            self.skip(b':')?;
            member(key, self)?;
            if self.skip(b',').is_none() {
                return self.skip(b'}');
            }
        }
    }

    /// Skips `byte`, and the space that Python writes after it.
    fn skip(&mut self, byte: u8) -> Option<()> {
        let rest = self.rest.strip_prefix(char::from(byte))?;
        self.rest = rest.strip_prefix(' ').unwrap_or(rest);
        Some(())
    }

    /// A string with no escapes. Any other is left unread.
    fn word(&mut self) -> Option<&'a str> {
        let rest = self.rest.strip_prefix('"')?;
        let end = rest.bytes().position(|byte| matches!(byte, b'"' | b'\\' | ..b' '))?;
        let (word, rest) = rest.split_at(end);
        self.rest = rest.strip_prefix('"')?;
        Some(word)
    }

    fn delta(&mut self) -> Option<Delta<'a>> {
        if let Some(text) = self.word() {
            return Some(text.into());
        }
        let (string, rest) = self.rest.split_at_checked(string_length(self.rest.as_bytes()))?;
        self.rest = rest;
        serde_json::from_str(string).ok()
    }

    fn number(&mut self) -> Option<u64> {
        let (mut value, mut digits) = (0_u64, 0);
        for byte in self.rest.bytes().take_while(u8::is_ascii_digit) {
            value = value.wrapping_mul(10).wrapping_add(u64::from(byte - b'0'));
            digits += 1;
        }
        let is_plain = digits == 1 || ((2..19).contains(&digits) && !self.rest.starts_with('0'));
        self.rest = &self.rest[digits..];
        is_plain.then_some(value)
    }
}
