//! The types of settings that are more than a number or a word.

use std::fmt;

use serde::{Deserialize, Deserializer, Serialize, de::Error};

use crate::session_id::SessionId;

/// A value that must not reach a log or an error.
#[derive(Clone, Serialize)]
#[serde(transparent)]
pub struct Secret(String);

impl Secret {
    pub fn expose(&self) -> &str {
        &self.0
    }
}

impl From<String> for Secret {
    fn from(value: String) -> Self {
        Self(value)
    }
}

impl<'de> Deserialize<'de> for Secret {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        // The usual error would quote the value.
        String::deserialize(deserializer).map(Self).map_err(|_| Error::custom("expected a string"))
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("<secret>")
    }
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum LogFormat {
    Text,
    Json,
}

/// A variable cannot hold a list, so it holds the items with commas between them.
#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a list of strings, or a comma-separated string")]
pub(super) enum TextOrList {
    Items(Vec<String>),
    Joined(String),
}

impl TextOrList {
    pub fn items(self) -> Vec<String> {
        let joined = match self {
            Self::Items(items) => items.join(","),
            Self::Joined(joined) => joined,
        };
        joined.split(',').map(str::trim).filter(|item| !item.is_empty()).map(Into::into).collect()
    }
}

/// The names by which a token may address this gateway.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(from = "TextOrList")]
pub struct Audiences(pub Vec<String>);

impl From<TextOrList> for Audiences {
    fn from(list: TextOrList) -> Self {
        Self(match list {
            // An audience can be any text, so one in a list keeps its commas.
            TextOrList::Items(items) => items,
            joined @ TextOrList::Joined(_) => joined.items(),
        })
    }
}

/// The part of a key that decides its slot in a cluster.
pub fn hash_tag(key: &str) -> &str {
    let braced = key.split_once('{').and_then(|(_, rest)| rest.split_once('}'));
    braced.map(|(tag, _)| tag).filter(|tag| !tag.is_empty()).unwrap_or(key)
}

/// A Redis key with a place for the session's id.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct KeyPattern {
    prefix: String,
    suffix: String,
}

impl KeyPattern {
    const PLACEHOLDER: &str = "<session>";

    pub fn new(prefix: &str, suffix: &str) -> Self {
        Self { prefix: prefix.into(), suffix: suffix.into() }
    }

    /// What every key begins with.
    pub fn prefix(&self) -> &str {
        &self.prefix
    }

    pub fn key(&self, session: &SessionId) -> String {
        self.parts(session).concat()
    }

    pub fn parts<'a>(&'a self, session: &'a SessionId) -> [&'a str; 3] {
        [&self.prefix, session.as_str(), &self.suffix]
    }

    pub fn session(&self, key: &[u8]) -> Option<SessionId> {
        str::from_utf8(key)
            .ok()?
            .strip_prefix(&self.prefix)?
            .strip_suffix(&self.suffix)?
            .parse()
            .ok()
    }

    /// A `SCAN` pattern for every session's key.
    pub fn glob(&self) -> String {
        let escape = |text: &str| text.chars().flat_map(|c| ['\\', c]).collect::<String>();
        format!("{}*{}", escape(&self.prefix), escape(&self.suffix))
    }
}

impl TryFrom<String> for KeyPattern {
    type Error = String;

    fn try_from(pattern: String) -> Result<Self, String> {
        match pattern.split(Self::PLACEHOLDER).collect::<Vec<_>>()[..] {
            [prefix, suffix] => Ok(Self::new(prefix, suffix)),
            _ => Err(format!("{pattern:?} must contain {} exactly once", Self::PLACEHOLDER)),
        }
    }
}

impl From<KeyPattern> for String {
    fn from(pattern: KeyPattern) -> Self {
        [&pattern.prefix, KeyPattern::PLACEHOLDER, &pattern.suffix].concat()
    }
}
