//! Finds the vocabulary of an entry's event, or what is wrong with the entry.

use std::{borrow::Cow, sync::Arc};

use serde::{Deserialize, de::IgnoredAny};

use super::{
    json::Millis,
    typed::{is_object, parse_type, type_of},
    vocabulary::{Erased, Known, Vocabulary},
};
use crate::{
    conversation::VocabularyId,
    entry::Fault,
    json_text::{self, mend},
    limits::Limits,
    run::Role,
};

/// Gives the events that a line stands for, if it is not one event.
type Unpack = fn(name: &str, text: &str) -> Result<Option<Vec<String>>, Fault>;

/// The vocabularies in use. It is cheap to clone.
#[derive(Clone)]
pub(crate) struct Decoder {
    pub(super) vocabularies: Arc<Vec<Arc<dyn Erased>>>,
    unpack: Unpack,
    /// How many vocabularies are built in, and how many of the last of those need not be offered a type.
    built_in: (usize, fn(&str, &str) -> usize),
    /// The vocabularies in whose events a `seq` never counts.
    unnumbered: Arc<Vec<VocabularyId>>,
}

/// What an entry holds.
#[derive(Clone, Copy)]
pub(crate) enum Reading<'a> {
    Event(&'a Line<'a>),
    /// A packed row or a header, as the events that it stands for.
    Members(&'a [String]),
    Bad(&'a Bad),
}

/// One event, borrowing from its text.
pub(crate) struct Line<'a> {
    pub text: &'a str,
    pub name: &'a str,
    /// The number in its envelope.
    pub seq: Option<u64>,
    pub(super) meaning: Meaning<'a>,
}

pub(super) enum Meaning<'a> {
    Known(VocabularyId, &'a dyn Known),
    /// An application's own event, which may sit in a native envelope.
    Unknown {
        time: Option<i64>,
    },
}

impl Line<'_> {
    /// Its type. One that has none goes by its first keys, as in `{index, part, event_kind}`.
    pub fn label(&self) -> Cow<'_, str> {
        const MOST_KEYS: usize = 3;
        if !self.name.is_empty() {
            return self.name.into();
        }
        let event = json_text::parse(self.text).unwrap_or_default();
        let keys = event.as_object().into_iter().flat_map(|members| members.keys());
        let keys: Vec<_> = keys.take(MOST_KEYS).map(String::as_str).collect();
        format!("{{{}}}", keys.join(", ")).into()
    }

    pub fn is_known(&self) -> bool {
        matches!(self.meaning, Meaning::Known(..))
    }

    /// Whether the event only adds a piece to some streamed text.
    pub fn is_token(&self) -> bool {
        matches!(self.meaning, Meaning::Known(_, event) if event.is_token())
    }

    /// The timestamp of an event that no vocabulary knows.
    pub fn time(&self) -> Option<i64> {
        if let Meaning::Unknown { time } = self.meaning { time } else { None }
    }

    pub fn begins_run(&self) -> bool {
        let Meaning::Known(_, event) = self.meaning else { return false };
        matches!(event.role(), Role::Opening | Role::Start(_))
    }
}

/// An entry that cannot be used.
#[derive(Clone, Debug)]
pub(crate) struct Bad {
    pub fault: Fault,
    /// The number in its envelope, where that much can be read.
    pub seq: Option<u64>,
    /// False only if its type can be read, and is one that leaves the shared state alone.
    pub may_change_state: bool,
}

impl From<Fault> for Bad {
    fn from(fault: Fault) -> Self {
        Self { fault, seq: None, may_change_state: true }
    }
}

impl Decoder {
    /// A plugin's vocabulary may have taken one of the native types.
    pub fn is_native(&self, line: &Line<'_>) -> bool {
        matches!(line.meaning, Meaning::Known(id, _) if self.vocabularies[id].name() == "native")
    }

    pub(super) fn new(unpack: Unpack) -> Self {
        Self {
            vocabularies: Arc::default(),
            unpack,
            built_in: (0, |_, _| 0),
            unnumbered: Arc::default(),
        }
    }

    pub(super) fn passing_over(self, passed_over: fn(&str, &str) -> usize) -> Self {
        Self { built_in: (self.vocabularies.len(), passed_over), ..self }
    }

    /// Adds a vocabulary, which is offered each event before those already there.
    pub fn with(mut self, vocabulary: impl Vocabulary) -> Self {
        Arc::make_mut(&mut self.vocabularies).push(Arc::new(vocabulary));
        self
    }

    /// Adds a vocabulary in whose events 0.1 ignored a `seq`. Stored logs may rely on that.
    pub(super) fn with_unnumbered(mut self, vocabulary: impl Vocabulary) -> Self {
        Arc::make_mut(&mut self.unnumbered).push(self.vocabularies.len());
        self.with(vocabulary)
    }

    /// A `seq` that was added to an event whose vocabulary has none.
    pub fn spare_seq(&self, line: &Line<'_>) -> Option<u64> {
        let Meaning::Known(id, _) = line.meaning else { return None };
        let may_have_one =
            line.seq.is_none() && !self.unnumbered.contains(&id) && line.text.contains(r#""seq""#);
        may_have_one.then(|| envelope(line.text).ok()?.0)?
    }

    /// Each vocabulary's name and version.
    pub fn versions(&self) -> impl Iterator<Item = (&str, u64)> {
        self.vocabularies.iter().map(|vocabulary| (vocabulary.name(), vocabulary.version()))
    }

    /// Calls `then` once. It is a callback because what is decoded lives on the stack.
    pub fn read(&self, event: Option<&[u8]>, limits: &Limits, then: &mut dyn FnMut(Reading<'_>)) {
        let read = |text| {
            self.decode(text, text, then).or_else(|fault| match mend(text) {
                Cow::Owned(mended) => self.decode(&mended, text, then),
                Cow::Borrowed(_) => Err(fault),
            })
        };
        if let Err(fault) = within_limits(event, limits).and_then(read) {
            then(Reading::Bad(&self.examine(event.unwrap_or_default(), fault)));
        }
    }

    /// Decodes `json`, which is the entry's `text`, or that mended.
    fn decode(
        &self,
        json: &str,
        text: &str,
        then: &mut dyn FnMut(Reading<'_>),
    ) -> Result<(), Fault> {
        let typed = type_of(json)?;
        let name = typed.as_deref().unwrap_or_default();
        let (built_in, passed_over) = self.built_in;
        let mut id = self.vocabularies.len();
        while id > 0 {
            id -= 1 + if id == built_in { passed_over(name, json) } else { 0 };
            let mut pass_on = |event: &dyn Known| {
                let seq = event.seq().filter(|seq| *seq < Limits::SEQ_END);
                then(Reading::Event(&Line { text, name, seq, meaning: Meaning::Known(id, event) }));
            };
            if self.vocabularies[id].decode(name, json, &mut pass_on)? {
                return Ok(());
            }
        }
        if typed.is_none() {
            // Nothing has checked yet that it is an object.
            parse_type(json)?;
        }
        if let Some(members) = (self.unpack)(name, json)? {
            then(Reading::Members(&members));
        } else {
            let (seq, time) = envelope(json)?;
            then(Reading::Event(&Line { text, name, seq, meaning: Meaning::Unknown { time } }));
        }
        Ok(())
    }

    fn examine(&self, event: &[u8], fault: Fault) -> Bad {
        let json = str::from_utf8(event).unwrap_or_default();
        // A line that does not parse may be two that ran together, so its start proves nothing.
        let name = type_of(json).ok().flatten().filter(|_| fault != Fault::NotJson);
        let seq = envelope(json).ok().and_then(|(seq, _)| seq);
        Bad { fault, seq, may_change_state: name.is_none_or(|name| self.changes_state(&name)) }
    }

    /// Whether the shared state may be wrong without this entry.
    pub fn may_change_state(&self, reading: Reading<'_>) -> bool {
        match reading {
            Reading::Event(line) => self.changes_state(line.name),
            Reading::Members(_) => false,
            Reading::Bad(bad) => bad.may_change_state,
        }
    }

    fn changes_state(&self, name: &str) -> bool {
        self.vocabularies.iter().any(|vocabulary| vocabulary.changes_state(name))
    }
}

fn within_limits<'a>(event: Option<&'a [u8]>, limits: &Limits) -> Result<&'a str, Fault> {
    let event = event.ok_or(Fault::NoEvent)?;
    let nesting = limits.nesting.min(Limits::MAX_NESTING);
    if event.len() > limits.event_bytes {
        Err(Fault::TooLarge(limits.event_bytes))
    } else if json_text::nests_deeper_than(event, nesting) {
        Err(Fault::TooDeep(nesting))
    } else {
        simdutf8::basic::from_utf8(event).map_err(|_| Fault::NotUtf8)
    }
}

/// The `seq` and `time` of an event that no vocabulary has read.
fn envelope(json: &str) -> Result<(Option<u64>, Option<i64>), Fault> {
    #[derive(Default, Deserialize)]
    #[serde(default)]
    struct Envelope {
        seq: serde_json::Value,
        time: Millis,
    }

    let Envelope { seq, time } = match serde_json::from_str(json) {
        Ok(envelope) if is_object(json) => envelope,
        _ => serde_json::from_str::<IgnoredAny>(json).map(|_| Envelope::default())?,
    };
    Ok((seq.as_u64().filter(|seq| *seq < Limits::SEQ_END), time.0))
}
