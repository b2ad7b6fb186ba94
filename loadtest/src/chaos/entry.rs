//! One entry of a log, as it is written to Redis, read back and folded.

use anyhow::{Result, bail};
use foldgate_projection::{Entry, Fold, Origin};

#[derive(PartialEq, Eq, Hash)]
pub struct LogEntry {
    /// Its `writer` and `index`, or `None` if the event's own `seq` numbers it.
    pub author: Option<(String, usize)>,
    pub event: String,
}

impl LogEntry {
    pub fn writer(&self) -> Option<&str> {
        self.author.as_ref().map(|(writer, _)| &**writer)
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
        let (author, event) = match fields {
            [_, event] => (None, event),
            [_, writer, _, index, _, event] => (Some((writer.clone(), index.parse()?)), event),
            _ => bail!("an entry has unexpected fields: {fields:?}"),
        };
        Ok(Self { author, event: event.clone() })
    }

    pub fn push_to(&self, fold: &mut Fold, line: u64) {
        let index = self.author.as_ref().map(|(_, index)| index.to_string());
        let mut entry = Entry::new(Origin::Line(line), Some(self.event.as_bytes()));
        entry.writer = self.writer().map(str::as_bytes);
        entry.index = index.as_deref().map(str::as_bytes);
        fold.push(entry);
    }
}
