//! One session's way from decoded events to typed ones: it finds an entry's run, and lets the entry's
//! vocabulary tell the ledger what it says.

use std::{
    collections::BTreeMap,
    panic::{AssertUnwindSafe, catch_unwind},
};

use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use super::{
    decoder::{Decoder, Line, Meaning},
    losses::Losses,
};
use crate::{
    conversation::RunId,
    entry::{Fault, Origin, WriterNames},
    event::Body,
    ledger::{EndRun, Ending, Ledger, LedgerState, LogPlace, RepeatedPrompt, Sink},
    run::{Memory, Role, Run},
};

pub(crate) struct Translator {
    pub decoder: Decoder,
    pub state: LedgerState,
    /// The size of what the vocabularies remember, and the length of the log from which that is to be
    /// measured again.
    measured: (usize, u64),
}

pub(crate) enum Translated {
    /// `is_known` says whether a vocabulary knew what the event means.
    Read {
        time: Option<i64>,
        is_known: bool,
    },
    /// It reaches no run.
    Dropped,
    /// It is a claim that lost to an earlier one with its key.
    Duplicate,
    Failed(Box<Fault>),
}

/// A translator as a checkpoint holds it.
#[derive(Serialize, Deserialize)]
pub(crate) struct Saved {
    state: ByteBuf,
    /// By run, and then by vocabulary.
    memories: Vec<Vec<Option<ByteBuf>>>,
}

impl Decoder {
    /// Lends `work` what the ledger's current vocabulary remembers of the current run.
    #[inline]
    fn with_memory<'a>(
        &self,
        ledger: &mut Ledger<'a>,
        work: impl FnOnce(&mut Memory, &mut Ledger<'a>),
    ) {
        let (run, id) = (ledger.runs.current.id, ledger.entry.vocabulary);
        let memory = ledger.runs.current.memory(id).take();
        let mut memory = memory.unwrap_or_else(|| self.vocabularies[id].new_state());
        let has_failed = catch_unwind(AssertUnwindSafe(|| work(&mut memory, ledger))).is_err();
        if let Some(run) = ledger.runs.get_mut(run) {
            *run.memory(id) = Some(memory);
        }
        if has_failed {
            ledger.entry.fault = Some(Fault::Panicked(self.vocabularies[id].name().into()).into());
        }
    }
}

impl Decoder {
    /// What each vocabulary remembers of a run, by its name, as a settled log has that.
    pub fn settle_memories(
        &self,
        run: &Run,
        losses: Option<&Losses<'_>>,
    ) -> BTreeMap<String, String> {
        let memories = self.vocabularies.iter().zip(&run.memories);
        memories
            .filter_map(|(vocabulary, memory)| {
                Some((vocabulary.name().into(), vocabulary.settle(memory.as_ref()?, losses)?))
            })
            .collect()
    }

    /// A vocabulary that cannot read its memory any more starts afresh. The rows lose nothing by that.
    pub fn resume_memories(&self, run: &mut Run, memories: &BTreeMap<String, String>) {
        for (id, vocabulary) in self.vocabularies.iter().enumerate() {
            *run.memory(id) =
                memories.get(vocabulary.name()).and_then(|json| vocabulary.resume(json));
        }
    }
}

impl EndRun for Decoder {
    fn end_run(&self, ending: Ending, ledger: &mut Ledger<'_>) {
        let vocabulary = &self.vocabularies[ledger.entry.vocabulary];
        self.with_memory(ledger, |memory, ledger| vocabulary.end_run(memory, ending, ledger));
    }
}

impl Translator {
    pub fn new(decoder: Decoder, repeated_prompt: RepeatedPrompt) -> Self {
        let state = LedgerState { repeated_prompt, ..LedgerState::default() };
        Self { decoder, state, measured: (0, 0) }
    }

    /// Gives `sink` the typed events of `line`, and says what became of it.
    pub fn translate(
        &mut self,
        line: &Line<'_>,
        place: &LogPlace<'_>,
        sink: &mut dyn Sink,
    ) -> Translated {
        let writer = place.writer;
        let (vocabulary, event) = match line.meaning {
            Meaning::Known(vocabulary, event) => (vocabulary, event),
            Meaning::Unknown { time } if self.state.runs.route(writer, || Role::Aside) => {
                return Translated::Read { time, is_known: false };
            }
            Meaning::Unknown { .. } => return Translated::Dropped,
        };
        self.state.conversation.log_bytes += line.text.len() as u64;
        let mut ledger = Ledger::new(&mut self.state, sink, &self.decoder, place);
        ledger.entry.vocabulary = vocabulary;
        if !ledger.route(writer, || event.role(), || event.is_token()) {
            return Translated::Dropped;
        }
        self.decoder.with_memory(&mut ledger, |memory, ledger| {
            let first_row = ledger.next_row();
            event.translate(memory, ledger);
            ledger.cut_off_if_late(first_row);
        });
        ledger.break_silence_if_shown();
        match ledger.entry.fault {
            Some(fault) => Translated::Failed(fault),
            None if ledger.entry.is_duplicate => Translated::Duplicate,
            None => {
                Translated::Read { time: ledger.entry.time, is_known: !ledger.entry.is_unclaimed }
            }
        }
    }

    /// Gives `sink` an event that no vocabulary made, and says whether a definition took it. It is in
    /// the run of the entry that was last translated if it is that entry's source, and else in the main run.
    pub fn report(
        &mut self,
        body: Body<'_>,
        names: &dyn WriterNames,
        (origin, position): (Origin, u64),
        time: Option<i64>,
        sink: &mut dyn Sink,
    ) -> bool {
        if !matches!(body, Body::Source(_)) {
            self.state.runs.switch_to(RunId::MAIN);
        }
        let place = &LogPlace { origin, position, seq: position, writer: None, names };
        let mut ledger = Ledger::new(&mut self.state, sink, &self.decoder, place);
        ledger.set_time(time);
        let is_taken = ledger.report(body);
        ledger.break_silence_if_shown();
        is_taken
    }

    /// Lends `work` the main run's ledger, outside any entry.
    pub fn with_ledger<T>(
        &mut self,
        names: &dyn WriterNames,
        position: u64,
        sink: &mut dyn Sink,
        work: impl FnOnce(&mut Ledger<'_>) -> T,
    ) -> T {
        let current = self.state.runs.current.id;
        self.state.runs.switch_to(RunId::MAIN);
        let place = &LogPlace { origin: Origin::Key, position, seq: position, writer: None, names };
        let outcome = work(&mut Ledger::new(&mut self.state, sink, &self.decoder, place));
        self.state.runs.switch_to(current);
        outcome
    }

    /// An estimate of its memory. What the vocabularies remember is measured by encoding it, so that
    /// waits until the log has grown by a fair part of its size.
    pub fn bytes(&mut self) -> usize {
        const LEAST_GROWTH: usize = 32 << 10;
        let log_bytes = self.state.conversation.log_bytes;
        if log_bytes >= self.measured.1 {
            let encoded =
                self.state.runs.all().filter_map(|run| self.save_memories(run)).flatten().flatten();
            let bytes = encoded.map(|bytes| bytes.len()).sum::<usize>() * 3 / 2;
            self.measured = (bytes, log_bytes + LEAST_GROWTH.max(bytes / 4) as u64);
        }
        let runs = &self.state.runs;
        self.state.conversation.bytes()
            + runs.keys.bytes()
            + size_of_val(&runs.others[..])
            + self.measured.0
    }

    fn save_memories(&self, run: &Run) -> Option<Vec<Option<ByteBuf>>> {
        let memories = self.decoder.vocabularies.iter().zip(&run.memories);
        let saved = memories.map(|(vocabulary, memory)| match memory {
            Some(memory) => Some(Some(vocabulary.save(memory)?.into())),
            None => Some(None),
        });
        saved.collect()
    }

    pub fn save(&self) -> Option<Saved> {
        // There is a row for every node, so it is worth leaving out the names of their fields.
        let state = rmp_serde::to_vec(&self.state).ok()?.into();
        let memories = self.state.runs.all().map(|run| self.save_memories(run));
        Some(Saved { state, memories: memories.collect::<Option<_>>()? })
    }

    pub fn restore(&mut self, saved: &Saved) -> Option<()> {
        (self.state, self.measured) = (rmp_serde::from_slice(&saved.state).ok()?, (0, 0));
        for (run, memories) in self.state.runs.all_mut().zip(&saved.memories) {
            for (id, bytes) in memories.iter().enumerate() {
                let Some(bytes) = bytes else { continue };
                *run.memory(id) = Some(self.decoder.vocabularies.get(id)?.load(bytes)?);
            }
        }
        Some(())
    }
}
