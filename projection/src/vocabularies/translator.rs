//! One session's way from decoded events to typed ones: it finds an entry's run, and lets the entry's
//! vocabulary tell the ledger what it says.

use std::panic::{AssertUnwindSafe, catch_unwind};

use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use super::decoder::{Decoder, Line, Meaning};
use crate::{
    conversation::Sink,
    entry::{Fault, WriterId},
    event::Body,
    ledger::{EndRun, Ending, Ledger, LedgerState, RepeatedPrompt},
    run::Memory,
};

pub(crate) struct Translator {
    pub decoder: Decoder,
    pub state: LedgerState,
    /// The size of what the vocabularies remember, and the length of the log from which that is to be
    /// measured again.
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
    state: ByteBuf,
    memories: Vec<Option<ByteBuf>>,
}

impl Decoder {
    /// Lends `work` what the ledger's current vocabulary remembers of the current run.
    fn with_memory<'a>(
        &self,
        ledger: &mut Ledger<'a>,
        work: impl FnOnce(&mut Memory, &mut Ledger<'a>),
    ) -> Result<(), Fault> {
        let id = ledger.entry.vocabulary;
        let memory = ledger.run.memory(id).take();
        let mut memory = memory.unwrap_or_else(|| self.vocabularies[id].new_state());
        let outcome = catch_unwind(AssertUnwindSafe(|| work(&mut memory, ledger)));
        *ledger.run.memory(id) = Some(memory);
        outcome.map_err(|_| Fault::Panicked(self.vocabularies[id].name().into()))
    }
}

impl EndRun for Decoder {
    fn end_run(&self, ending: Ending, ledger: &mut Ledger<'_>) {
        let vocabulary = &self.vocabularies[ledger.entry.vocabulary];
        let end = |memory: &mut Memory, ledger: &mut _| vocabulary.end_run(memory, ending, ledger);
        ledger.entry.fault = self.with_memory(ledger, end).err();
    }
}

impl Translator {
    pub fn new(decoder: Decoder, repeated_prompt: RepeatedPrompt) -> Self {
        let state = LedgerState { repeated_prompt, ..LedgerState::default() };
        Self { decoder, state, measured: (0, 0) }
    }

    /// Gives `sink` the typed events of `line`, and says what else was learnt of it. `None` is for
    /// an entry that reaches no run.
    pub fn translate(
        &mut self,
        line: &Line<'_>,
        seq: u64,
        writer: Option<WriterId>,
        position: u64,
        sink: &mut dyn Sink,
    ) -> Result<Option<Translated>, Fault> {
        let (vocabulary, event) = match line.meaning {
            Meaning::Known(vocabulary, event) => (vocabulary, event),
            Meaning::Unknown { time } => return Ok(Some(Translated { time, is_known: false })),
        };
        self.state.conversation.log_bytes += line.text.len() as u64;
        let mut ledger = Ledger::new(&mut self.state, sink, &self.decoder, position);
        (ledger.entry.vocabulary, ledger.entry.seq) = (vocabulary, seq);
        if !ledger.route(writer, || event.role()) {
            return Ok(None);
        }
        self.decoder.with_memory(&mut ledger, |memory, ledger| {
            let first_row = ledger.next_row();
            event.translate(memory, ledger);
            ledger.cut_off_if_late(first_row);
        })?;
        let (time, is_known) = (ledger.entry.time, !ledger.entry.is_unclaimed);
        ledger.entry.fault.map_or(Ok(Some(Translated { time, is_known })), Err)
    }

    /// Gives `sink` an event that no vocabulary made, and says whether a definition took it.
    pub fn report(
        &mut self,
        body: Body<'_>,
        position: u64,
        time: Option<i64>,
        sink: &mut dyn Sink,
    ) -> bool {
        let mut ledger = Ledger::new(&mut self.state, sink, &self.decoder, position);
        ledger.set_time(time);
        ledger.report(body)
    }

    /// An estimate of its memory. What the vocabularies remember is measured by encoding it, so that
    /// waits until the log has grown by a fair part of its size.
    pub fn bytes(&mut self) -> usize {
        const LEAST_GROWTH: usize = 32 << 10;
        let log_bytes = self.state.conversation.log_bytes;
        if log_bytes >= self.measured.1 {
            let encoded = self.save_memories().into_iter().flatten().flatten();
            let bytes = encoded.map(|bytes| bytes.len()).sum::<usize>() * 3 / 2;
            self.measured = (bytes, log_bytes + LEAST_GROWTH.max(bytes / 4) as u64);
        }
        self.state.conversation.bytes() + self.measured.0
    }

    fn save_memories(&self) -> Option<Vec<Option<ByteBuf>>> {
        let memories = self.decoder.vocabularies.iter().zip(&self.state.run.memories);
        let saved = memories.map(|(vocabulary, memory)| match memory {
            Some(memory) => Some(Some(vocabulary.save(memory)?.into())),
            None => Some(None),
        });
        saved.collect()
    }

    pub fn save(&self) -> Option<Saved> {
        // There is a row for every node, so it is worth leaving out the names of their fields.
        let state = rmp_serde::to_vec(&self.state).ok()?.into();
        Some(Saved { state, memories: self.save_memories()? })
    }

    pub fn restore(&mut self, saved: &Saved) -> Option<()> {
        (self.state, self.measured) = (rmp_serde::from_slice(&saved.state).ok()?, (0, 0));
        for (id, bytes) in saved.memories.iter().enumerate() {
            if let Some(bytes) = bytes {
                *self.state.run.memory(id) = Some(self.decoder.vocabularies.get(id)?.load(bytes)?);
            }
        }
        Some(())
    }
}
