//! Ids and names that a provider takes. Each follows from the messages before it, so none changes later.

use foldhash::HashMap;
use xxhash_rust::xxh3::xxh3_64;

/// The ids that have been given, each with how often it was asked for.
#[derive(Default)]
pub(super) struct Ids(HashMap<String, usize>);

impl Ids {
    pub fn has(&self, id: &str) -> bool {
        self.0.contains_key(id)
    }

    /// `id`, with a number if it has been given already.
    pub fn unique(&mut self, id: &str) -> String {
        let mut given = id.to_owned();
        while self.0.contains_key(&given) {
            let count = self.0.entry(id.into()).or_default();
            *count += 1;
            given = format!("{id}_{count}");
        }
        self.0.insert(given.clone(), 1);
        given
    }

    /// The same, of at most this length, and with only the characters that every provider takes.
    pub fn plain(&mut self, id: &str, longest: usize) -> String {
        /// For the number that may be added.
        const ROOM: usize = 8;
        let plain = plain(id, longest);
        if self.0.contains_key(&plain) {
            self.unique(&self::plain(id, longest - ROOM))
        } else {
            self.unique(&plain)
        }
    }

    /// Like [`plain`](Self::plain), for the provider that made the id. It takes any characters, and may
    /// read the call's name from them.
    pub fn own(&mut self, id: &str, longest: usize) -> String {
        if is_given(id, longest) && !self.0.contains_key(id) {
            self.unique(id)
        } else {
            self.plain(id, longest)
        }
    }

    /// Notes an id that is written as it is, though it may have been before.
    pub fn repeat(&mut self, id: &str) -> String {
        self.0.entry(id.into()).or_insert(1);
        id.into()
    }
}

/// Whether a producer gave this id, and it is short enough. Those that Foldgate makes up begin with `@`.
pub(super) fn is_given(id: &str, longest: usize) -> bool {
    (1..=longest).contains(&id.len()) && !id.starts_with('@')
}

/// A tool's name as every provider takes it. It is empty if the start of its call was lost.
pub(super) fn tool_name(name: &str, is_own: bool) -> String {
    match name {
        "" => "unknown".into(),
        _ if is_own => name.into(),
        _ => plain(name, 64),
    }
}

fn plain(text: &str, longest: usize) -> String {
    let plain = text.chars().map(|c| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' });
    let mut plain: String = plain.collect();
    if !(1..=longest).contains(&plain.len()) {
        plain.truncate(longest - 9);
        plain += &format!("_{:08x}", xxh3_64(text.as_bytes()) as u32);
    }
    plain
}
