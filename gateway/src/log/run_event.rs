//! The two events that say which workers may go on, read without a fold: `run/claim` and `run/end`.

use serde::Deserialize;
use serde_json::{Value, value::RawValue};

use super::Entry;

/// In characters.
const LONGEST_NAME: usize = 100;

pub enum RunEvent {
    Claim(Claim),
    End(RunEnd),
}

#[derive(Default, Deserialize)]
pub struct Claim {
    beside: Option<bool>,
    /// The writer of the run that this one is a lane of.
    pub within: Option<String>,
    name: Option<String>,
    pub key: Option<String>,
}

#[derive(Default, Deserialize)]
pub struct RunEnd {
    reason: Option<String>,
    own: Option<bool>,
    turn: Option<u64>,
    writer: Option<String>,
}

impl RunEvent {
    /// `None` for any other event, and for one that a fold would show as malformed.
    pub fn of(entry: &Entry) -> Option<Self> {
        #[derive(Deserialize)]
        struct Event<'a> {
            r#type: String,
            #[serde(borrow)]
            data: Option<&'a RawValue>,
        }
        // Nearly every entry is a token, and is spared the parsing. The slash may be escaped.
        let event = entry.event.as_deref()?;
        memchr::memmem::find(event, b"\"run")?;
        let Event { r#type, data } = serde_json::from_slice(event).ok()?;
        match &*r#type {
            "run/claim" => parse(data).and_then(Claim::checked).map(Self::Claim),
            "run/end" => parse(data).map(Self::End),
            _ => None,
        }
    }
}

fn parse<T: Default + for<'a> Deserialize<'a>>(data: Option<&RawValue>) -> Option<T> {
    let Some(data) = data else { return Some(T::default()) };
    // By way of a map, since serde would also take an array for a struct.
    T::deserialize(Value::Object(serde_json::from_str(data.get()).ok()?)).ok()
}

impl Claim {
    fn checked(mut self) -> Option<Self> {
        self.within.take_if(|within| within.is_empty());
        self.key.take_if(|key| key.is_empty());
        self.name.as_ref().is_none_or(|name| name.chars().count() <= LONGEST_NAME).then_some(self)
    }

    /// Whether it stops the open runs, unless it loses to another claim with its key.
    pub fn replaces_runs(&self) -> bool {
        self.beside != Some(true) && self.within.is_none()
    }
}

impl RunEnd {
    /// Whether it stops this writer's run, coming from somebody else.
    pub fn stops(&self, writer: &str) -> bool {
        matches!(self.reason.as_deref(), Some("aborted" | "interrupted" | "error"))
            && self.own != Some(true)
            && self.is_for(writer)
    }

    /// Whether it is sure to be for this writer's run. One for a `turn` may be for any.
    pub fn is_for(&self, writer: &str) -> bool {
        self.turn.is_none() && ["", writer].contains(&self.writer.as_deref().unwrap_or_default())
    }
}
