//! A node's key: how it is made from a context, and read back.

use std::fmt::Write;

use xxhash_rust::xxh3::xxh3_128;

use super::slot::Slot;

/// A key has a hash in place of a longer id.
const LONGEST_ID: usize = 100;

/// How a key gives the producer's id.
pub(super) enum Name {
    Id(String),
    Hash(u128),
}

impl Name {
    pub fn stands_for(&self, id: &str) -> bool {
        match self {
            Self::Id(own) => own == id,
            Self::Hash(hash) => id.len() > LONGEST_ID && xxh3_128(id.as_bytes()) == *hash,
        }
    }
}

pub(super) fn of(kind: &str, slot: &Slot) -> String {
    let mut key = String::new();
    escape(kind, b"-_.", &mut key);
    key.push(':');
    // `~` starts an escape, so the two suffixes cannot be mistaken for part of an id.
    if slot.id.len() > LONGEST_ID {
        let _ = write!(key, "~h{:032x}", xxh3_128(slot.id.as_bytes()));
    } else {
        escape(&slot.id, b"-_.:", &mut key);
    }
    if slot.reuse > 0 {
        let _ = write!(key, "~n{}", slot.reuse + 1);
    }
    key
}

/// The kind, the id, and how many earlier contexts had that id.
pub(super) fn parse(key: &str) -> Option<(String, Name, u32)> {
    let (kind, name) = key.split_once(':')?;
    let (name, reuse) = match name.split_once("~n") {
        Some((name, nth)) => (name, nth.parse::<u32>().ok()?.checked_sub(1)?),
        None => (name, 0),
    };
    let name = match name.strip_prefix("~h") {
        Some(hash) => Name::Hash(u128::from_str_radix(hash, 16).ok()?),
        None => Name::Id(unescape(name)?),
    };
    Some((unescape(kind)?, name, reuse))
}

fn unescape(text: &str) -> Option<String> {
    let mut parts = text.split('~');
    let mut bytes = Vec::from(parts.next()?);
    for part in parts {
        let (code, rest) = part.split_at_checked(2)?;
        bytes.push(u8::from_str_radix(code, 16).ok()?);
        bytes.extend(rest.bytes());
    }
    String::from_utf8(bytes).ok()
}

fn escape(text: &str, allowed: &[u8], into: &mut String) {
    for byte in text.bytes() {
        if byte.is_ascii_alphanumeric() || allowed.contains(&byte) {
            into.push(char::from(byte));
        } else {
            let _ = write!(into, "~{byte:02X}");
        }
    }
}
