//! One session's ledger, and the state of each vocabulary that writes to it.

use std::panic::{AssertUnwindSafe, catch_unwind};

use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use super::{
    ledger::{Book, Ledger, RepeatedPrompt, Voice},
    reader::{Line, Meaning, Reader},
    vocabulary::State,
};
use crate::{
    entry::{Fault, WriterId},
    event::{Body, Sink},
};

pub(crate) struct Translator {
    pub reader: Reader,
    repeated_prompt: RepeatedPrompt,
    book: Book,
    states: Vec<State>,
    /// The memory of `states`, and the length of the log from which that is to be measured again.
    measured: (usize, u64),
}

pub(crate) struct Translated {
    pub time: Option<i64>,
    /// Whether a vocabulary knew what the event means.
    pub is_known: bool,
}

/// A translator as a checkpoint holds it.
#[derive(Serialize, Deserialize)]
pub(crate) struct Saved {
    book: ByteBuf,
    states: Vec<ByteBuf>,
}

impl Translator {
    pub fn new(reader: Reader, repeated_prompt: RepeatedPrompt) -> Self {
        let states = reader.vocabularies.iter().map(|vocabulary| vocabulary.new_state()).collect();
        Self { reader, repeated_prompt, book: Book::default(), states, measured: (0, 0) }
    }

    /// Gives `sink` the typed events of `line`, and says what else was learnt of it. `None` is for
    /// the late output of a writer whose run has been replaced.
    pub fn translate(
        &mut self,
        line: &Line<'_>,
        seq: u64,
        writer: Option<WriterId>,
        position: u64,
        sink: &mut dyn Sink,
    ) -> Result<Option<Translated>, Fault> {
        let (voice, event) = match line.meaning {
            Meaning::Known(voice, event) => (voice, event),
            Meaning::Unknown { time } => return Ok(Some(Translated { time, is_known: false })),
        };
        let Self { reader, repeated_prompt, book, states, .. } = self;
        book.log_bytes += line.text.len() as u64;
        let mut ledger = Ledger::new(book, sink, voice, *repeated_prompt, position);
        ledger.seq = seq;
        let mut speaker: Voice = voice;
        let translate = || {
            if writer.is_some_and(|writer| !ledger.admit(writer, event.role())) {
                return None;
            }
            let first_row = ledger.next_row();
            event.translate(&mut states[voice], &mut ledger);
            ledger.close_tail(first_row);
            if let Some((owner, ending)) = ledger.end_request.take() {
                let is_early = !ending.hands_over && !ending.may_resume;
                speaker = owner;
                ledger.set_voice(owner);
                reader.vocabularies[owner].end_run(&mut states[owner], ending, &mut ledger);
                if is_early {
                    ledger.mark_stopped();
                }
            }
            Some(Translated { time: ledger.time(), is_known: !ledger.is_unclaimed })
        };
        catch_unwind(AssertUnwindSafe(translate))
            .map_err(|_| Fault::Panicked(reader.vocabularies[speaker].name().into()))
    }

    /// Gives `sink` an event that no vocabulary made, and says whether a definition took it.
    pub fn report(
        &mut self,
        body: Body<'_>,
        position: u64,
        time: Option<i64>,
        sink: &mut dyn Sink,
    ) -> bool {
        let mut ledger = Ledger::new(&mut self.book, sink, 0, self.repeated_prompt, position);
        ledger.set_time(time);
        ledger.report(body)
    }

    /// Whether a producer has said that a run began.
    pub fn has_announced_run(&self) -> bool {
        self.book.has_announced_run()
    }

    /// An estimate of its memory. The vocabularies' states are measured by encoding them, so that
    /// waits until the log has grown by a fair part of their size.
    pub fn bytes(&mut self) -> usize {
        const LEAST_GROWTH: usize = 32 << 10;
        if self.book.log_bytes >= self.measured.1 {
            let states = self.reader.vocabularies.iter().zip(&self.states);
            let encoded = states.filter_map(|(vocabulary, state)| vocabulary.save(state));
            let bytes = encoded.map(|bytes| bytes.len()).sum::<usize>() * 3 / 2;
            self.measured = (bytes, self.book.log_bytes + LEAST_GROWTH.max(bytes / 4) as u64);
        }
        self.book.bytes() + self.measured.0
    }

    pub fn save(&self) -> Option<Saved> {
        let states = self.reader.vocabularies.iter().zip(&self.states);
        let states = states.map(|(vocabulary, state)| Some(vocabulary.save(state)?.into()));
        // The book has a row for every node, so it is worth leaving out the names of their fields.
        let book = rmp_serde::to_vec(&self.book).ok()?.into();
        Some(Saved { book, states: states.collect::<Option<_>>()? })
    }

    pub fn restore(&mut self, saved: &Saved) -> Option<()> {
        let states = self.reader.vocabularies.iter().zip(&saved.states);
        self.states =
            states.map(|(vocabulary, bytes)| vocabulary.load(bytes)).collect::<Option<_>>()?;
        self.measured = (0, 0);
        self.book = rmp_serde::from_slice(&saved.book).ok()?;
        (self.states.len() == self.reader.vocabularies.len()).then_some(())
    }
}
