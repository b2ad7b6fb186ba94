//! One entry of a log, as it is written to Redis, read back and folded.

use std::{fmt, str::FromStr};

use anyhow::{Context, Result, bail};
use foldgate_projection::{Entry, Fold, Limits, Origin, Registry, driver};
use serde::Deserialize;

/// The two halves of an entry's id.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct StreamId(pub u64, pub u64);

impl StreamId {
    pub fn of(origin: Origin) -> Self {
        match origin {
            Origin::Stream(millis, counter) | Origin::Detailed { id: (millis, counter), .. } => {
                Self(millis, counter)
            }
            _ => unreachable!("the log was read from a stream"),
        }
    }
}

impl FromStr for StreamId {
    type Err = anyhow::Error;

    fn from_str(id: &str) -> Result<Self> {
        let (millis, counter) = id.split_once('-').with_context(|| format!("{id:?} is no id"))?;
        Ok(Self(millis.parse()?, counter.parse()?))
    }
}

impl fmt::Display for StreamId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-{}", self.0, self.1)
    }
}

/// Where an archived log goes on in a stream that does not follow from it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Seam {
    /// The stream shares no entry with the archive.
    Restart,
    /// The same, and it has lost its head.
    Trimmed,
    /// The two share a start, and then differ.
    Fork,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct LogEntry {
    /// Its `writer` and `index`, or `None` if the event's own `seq` numbers it.
    pub author: Option<(String, usize)>,
    pub event: String,
    /// The seam just before it. Only an export has any.
    pub seam: Option<Seam>,
}

impl LogEntry {
    pub fn new(author: Option<(String, usize)>, event: String) -> Self {
        Self { author, event, seam: None }
    }

    pub fn writer(&self) -> Option<&str> {
        self.author.as_ref().map(|(writer, _)| &**writer)
    }

    pub fn is_claim(&self) -> bool {
        self.event.contains(r#""run/claim""#)
    }

    /// Whether it changes labels or `meta`.
    pub fn is_update(&self) -> bool {
        self.event.contains(r#""session/update""#)
    }

    /// Each field's name, and then its value.
    pub fn fields(&self) -> Vec<String> {
        let author = self.author.iter().flat_map(|(writer, index)| {
            ["writer".into(), writer.clone(), "index".into(), index.to_string()]
        });
        author.chain(["event".into(), self.event.clone()]).collect()
    }

    /// The reverse of [`fields`](Self::fields).
    pub fn from_fields(fields: &[String]) -> Result<Self> {
        // A copy's first entry has the one, and each that a purge writes has the other.
        let is_own = |[name, _]: &&[String; 2]| name != "opens" && name != "purgedAt";
        let fields = Vec::from_iter(fields.as_chunks().0.iter().filter(is_own).flatten().cloned());
        let (author, event) = match &fields[..] {
            [_, event] => (None, event),
            [_, writer, _, index, _, event] => (Some((writer.clone(), index.parse()?)), event),
            _ => bail!("an entry has unexpected fields: {fields:?}"),
        };
        Ok(Self::new(author, event.clone()))
    }

    pub fn push_to(&self, fold: &mut Fold, origin: Origin) {
        let index = self.author.as_ref().map(|(_, index)| index.to_string());
        let mut entry = Entry::new(origin, Some(self.event.as_bytes()));
        entry.writer = self.writer().map(str::as_bytes);
        entry.index = index.as_deref().map(str::as_bytes);
        entry.seam = self.seam.map(|seam| match seam {
            Seam::Restart => driver::Seam::Restart,
            Seam::Trimmed => driver::Seam::Trimmed,
            Seam::Fork => driver::Seam::Fork,
        });
        fold.push(entry);
    }
}

/// A fold of the whole log, which waits for no hole.
pub fn fold_of(session: &str, log: &[(StreamId, LogEntry)]) -> Fold {
    let mut fold = Fold::new(session, Registry::built_in(), Limits::default());
    let mut era = 0;
    for (StreamId(millis, counter), entry) in log {
        // A claim's key counts only until the next seam.
        era += u32::from(entry.seam.is_some());
        let origin = match era {
            0 => Origin::Stream(*millis, *counter),
            _ => Origin::Detailed { era, id: (*millis, *counter), imported: None },
        };
        entry.push_to(&mut fold, origin);
    }
    fold.skip_holes(u64::MAX);
    fold
}
