//! A short cut for the events that make up most of a log: deltas, plainly written.
//!
//! Each method gives `None` for anything that it does not expect, and the caller then leaves the
//! whole event to serde. So the short cut never decides that an event is bad.

use serde::de::IgnoredAny;

use super::json::{Millis, Str};
use crate::{event::Delta, json_text::string_length};

pub(super) struct Scanner<'a> {
    rest: &'a str,
}

impl<'a> Scanner<'a> {
    pub fn new(json: &'a str) -> Self {
        Self { rest: json }
    }

    /// Reads an event that begins with the type `name`. `member` must read each further member.
    #[inline(always)]
    pub fn event(
        json: &'a str,
        name: &str,
        member: impl FnMut(&mut Self) -> Option<()>,
    ) -> Option<()> {
        let mut scanner = Self::new(json.strip_prefix(r#"{"type""#)?);
        scanner.skip(':')?;
        scanner.rest = scanner.rest.strip_prefix('"')?.strip_prefix(name)?.strip_prefix('"')?;
        scanner.members(',', member)?;
        scanner.rest.is_empty().then_some(())
    }

    /// Reads all of `json` with `value`.
    #[inline(always)]
    pub fn whole<T>(json: &'a str, value: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let mut scanner = Self::new(json);
        value(&mut scanner).filter(|_| scanner.rest.is_empty())
    }

    /// The string that is this object's member `key`, if it has that member. What follows it is not checked.
    pub fn find(json: &'a str, key: &str) -> Option<Option<&'a str>> {
        let mut found = None;
        let whole = Self::whole(json, |next| {
            next.each_member(|name, next| {
                if name != key {
                    return next.any_value();
                }
                found = next.word();
                None
            })
        });
        (found.is_some() || whole.is_some()).then_some(found)
    }

    /// Reads an object. `member` must read each member.
    #[inline(always)]
    pub fn object(&mut self, member: impl FnMut(&mut Self) -> Option<()>) -> Option<()> {
        self.members('{', member)
    }

    /// If the next member is `key`, written with its quotes, reads its value into `field`. One that
    /// comes twice is not expected.
    #[inline(always)]
    pub fn read<T>(
        &mut self,
        key: &str,
        field: &mut Option<T>,
        value: impl FnOnce(&mut Self) -> Option<T>,
    ) -> Option<()> {
        let mut after = Self { rest: self.rest.strip_prefix(key).filter(|_| field.is_none())? };
        after.skip(':')?;
        *field = Some(value(&mut after)?);
        *self = after;
        Some(())
    }

    #[inline(always)]
    fn members(
        &mut self,
        opener: char,
        mut member: impl FnMut(&mut Self) -> Option<()>,
    ) -> Option<()> {
        self.skip(opener)?;
        loop {
            member(self)?;
            if self.skip(',').is_none() {
                return self.skip('}');
            }
        }
    }

    /// Skips `mark`, and the space that Python writes after it.
    #[inline(always)]
    fn skip(&mut self, mark: char) -> Option<()> {
        let rest = self.rest.strip_prefix(mark)?;
        self.rest = rest.strip_prefix(' ').unwrap_or(rest);
        Some(())
    }

    /// Skips `text` if it comes next, and says whether it did.
    #[inline(always)]
    pub fn literal(&mut self, text: &str) -> bool {
        self.rest.strip_prefix(text).map(|rest| self.rest = rest).is_some()
    }

    /// A string with no escapes. Any other is left unread.
    #[inline(always)]
    fn word(&mut self) -> Option<&'a str> {
        let rest = self.rest.strip_prefix('"')?;
        let (word, rest) = rest.split_at(plain_length(rest.as_bytes())?);
        self.rest = rest.strip_prefix('"')?;
        Some(word)
    }

    #[inline(always)]
    pub fn id(&mut self) -> Option<Str<'a>> {
        Some(Str(self.word()?.into()))
    }

    /// Like [`read`](Self::read), for a member that may be null.
    #[inline(always)]
    pub fn read_nullable<T>(
        &mut self,
        key: &str,
        field: &mut Option<Option<T>>,
        value: impl FnOnce(&mut Self) -> Option<T>,
    ) -> Option<()> {
        self.read(
            key,
            field,
            |next| if next.literal("null") { Some(None) } else { value(next).map(Some) },
        )
    }

    /// Reads a list that has one item.
    #[inline(always)]
    pub fn only_item<T>(&mut self, item: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        self.skip('[')?;
        let item = item(self)?;
        self.skip(']').map(|()| item)
    }

    /// Reads an object with any keys. `value` is given each key, and must read its value.
    #[inline(always)]
    pub fn each_member(
        &mut self,
        mut value: impl FnMut(&'a str, &mut Self) -> Option<()>,
    ) -> Option<()> {
        if self.literal("{}") {
            return Some(());
        }
        self.object(|next| {
            let key = next.word()?;
            next.skip(':')?;
            value(key, next)
        })
    }

    /// Reads a list of any length. `item` must read each item.
    #[inline(always)]
    pub fn each_item(&mut self, mut item: impl FnMut(&mut Self) -> Option<()>) -> Option<()> {
        self.skip('[')?;
        if self.literal("]") {
            return Some(());
        }
        loop {
            item(self)?;
            if self.skip(',').is_none() {
                return self.skip(']');
            }
        }
    }

    /// The first byte of what comes next.
    #[inline(always)]
    pub fn peek(&self) -> Option<u8> {
        self.rest.bytes().next()
    }

    /// The JSON of any value, which it checks.
    #[inline(always)]
    pub fn raw(&mut self) -> Option<&'a str> {
        let start = self.rest;
        self.any_value()?;
        start.get(..start.len() - self.rest.len())
    }

    #[inline(always)]
    fn any_value(&mut self) -> Option<()> {
        match self.peek()? {
            b'"' if self.word().is_some() => Some(()),
            b'n' => self.literal("null").then_some(()),
            _ => self.other_value(),
        }
    }

    fn other_value(&mut self) -> Option<()> {
        let length = match self.peek()? {
            b'{' => return self.each_member(|_, next| next.any_value()),
            b'[' => return self.each_item(Self::any_value),
            b'"' => string_length(self.rest.as_bytes()),
            _ => self.rest.bytes().position(|byte| matches!(byte, b',' | b'}' | b']'))?,
        };
        let (value, rest) = self.rest.split_at_checked(length)?;
        self.rest = rest;
        let is_digit = matches!(value.as_bytes(), [b'0'..=b'9']);
        let is_valid = || {
            value.trim_ascii().len() == length && serde_json::from_str::<IgnoredAny>(value).is_ok()
        };
        (is_digit || is_valid()).then_some(())
    }

    /// Skips a member whose value is plain, unless its key is one of those `needed`.
    #[inline(always)]
    pub fn pass_over(&mut self, needed: &[&str]) -> Option<()> {
        self.word().filter(|key| !needed.contains(key))?;
        self.skip(':')?;
        self.plain_value()
    }

    /// The same if the next member is `key`, written with its quotes. That spares reading a common key.
    #[inline(always)]
    pub fn pass(&mut self, key: &str) -> Option<()> {
        self.read(key, &mut None, Self::plain_value)
    }

    fn plain_value(&mut self) -> Option<()> {
        match self.rest.as_bytes().first()? {
            b'"' => self.word().map(drop),
            b'0'..=b'9' => self.number().map(drop),
            b'n' => self.literal("null").then_some(()),
            b'[' => self.literal("[]").then_some(()),
            _ => (self.literal("true") || self.literal("false")).then_some(()),
        }
    }

    #[inline(always)]
    pub fn delta(&mut self) -> Option<Delta<'a>> {
        self.word().map(Into::into).or_else(|| self.escaped_delta())
    }

    fn escaped_delta(&mut self) -> Option<Delta<'a>> {
        let (string, rest) = self.rest.split_at_checked(string_length(self.rest.as_bytes()))?;
        self.rest = rest;
        serde_json::from_str(string).ok()
    }

    /// A number that may have a fraction.
    pub fn decimal(&mut self) -> Option<f64> {
        let text = self.rest;
        self.number()?;
        if self.literal(".") {
            let digits = self.rest.bytes().position(|byte| !byte.is_ascii_digit());
            self.rest = &self.rest[digits.filter(|count| *count > 0)?..];
        }
        text[..text.len() - self.rest.len()].parse().ok()
    }

    pub fn time(&mut self) -> Option<i64> {
        Millis::of(self.number()? as f64).0
    }

    #[inline(always)]
    pub fn number(&mut self) -> Option<u64> {
        let (mut value, mut digits) = (0_u64, 0);
        while let Some(digit @ ..10) =
            self.rest.as_bytes().get(digits).map(|it| it.wrapping_sub(b'0'))
        {
            value = value.wrapping_mul(10).wrapping_add(u64::from(digit));
            digits += 1;
        }
        let is_plain = digits == 1 || ((2..19).contains(&digits) && !self.rest.starts_with('0'));
        self.rest = &self.rest[digits..];
        is_plain.then_some(value)
    }
}

/// The place of the first quote, backslash or control character.
#[inline(always)]
fn plain_length(text: &[u8]) -> Option<usize> {
    // Ids make up much of a line, so eight bytes are tested at once. Subtracting sets the top bit of
    // the first byte that is less than what is taken from it.
    const EACH: u64 = u64::from_le_bytes([1; 8]);
    let less_than = |bytes: u64, limit: u8| bytes.wrapping_sub(EACH * u64::from(limit)) & !bytes;
    let equal_to = |bytes: u64, byte: u8| less_than(bytes ^ (EACH * u64::from(byte)), 1);
    let (chunks, rest) = text.as_chunks();
    for (index, chunk) in chunks.iter().enumerate() {
        let bytes = u64::from_le_bytes(*chunk);
        let ends =
            (equal_to(bytes, b'"') | equal_to(bytes, b'\\') | less_than(bytes, b' ')) & (EACH << 7);
        if ends != 0 {
            return Some(index * 8 + ends.trailing_zeros() as usize / 8);
        }
    }
    let end = rest.iter().position(|byte| matches!(byte, b'"' | b'\\' | ..b' '))?;
    Some(chunks.len() * 8 + end)
}
