//! All that decides how a log folds: the vocabularies, the definitions and one setting.

use std::{fmt::Write, sync::LazyLock};

use xxhash_rust::xxh3::xxh3_64;

use crate::{
    assembler::{Definition, DuplicateKind, Kinds},
    definitions,
    entry::Fault,
    event::TagChanges,
    ledger::RepeatedPrompt,
    limits::Limits,
    vocabularies::{self, Decoder, Reading, Vocabulary},
};

/// Raise this whenever a log would fold differently, to retire older cursors and checkpoints.
const REVISION: u32 = 13;

pub(super) static BUILT_IN_DECODER: LazyLock<Decoder> = LazyLock::new(vocabularies::built_in);

/// The vocabularies that a fold reads and the definitions that it runs. It is cheap to clone.
#[derive(Clone)]
pub struct Registry {
    pub(super) kinds: Kinds,
    pub(super) decoder: Decoder,
    pub(super) repeated_prompt: RepeatedPrompt,
}

impl Registry {
    /// Every built-in vocabulary and kind.
    pub fn built_in() -> Self {
        let kinds = Kinds::new(definitions::built_in().into_iter().map(|built_in| built_in.kind));
        Self {
            kinds,
            decoder: BUILT_IN_DECODER.clone(),
            repeated_prompt: RepeatedPrompt::default(),
        }
    }

    /// Adds a definition after those already there.
    pub fn with(mut self, definition: impl Definition) -> Result<Self, DuplicateKind> {
        self.kinds.add(definitions::extension(definition))?;
        Ok(self)
    }

    /// Adds a vocabulary, which is offered each event before those already there.
    pub fn with_vocabulary(self, vocabulary: impl Vocabulary) -> Self {
        Self { decoder: self.decoder.with(vocabulary), ..self }
    }

    /// Sets what a prompt means when the chat already holds one with its id.
    pub fn with_repeated_prompt(self, repeated_prompt: RepeatedPrompt) -> Self {
        Self { repeated_prompt, ..self }
    }

    /// Equal for registries that give the same view of every log.
    pub fn fingerprint(&self) -> u64 {
        let mut text =
            format!("{} {REVISION} {:?}", env!("CARGO_PKG_VERSION"), self.repeated_prompt);
        for (name, version) in self.decoder.versions() {
            let _ = write!(text, " {name:?} {version}");
        }
        for definition in self.kinds.all().iter().map(|kind| &kind.definition) {
            let _ = write!(
                text,
                " {} {:?} {}",
                definition.kind(),
                definition.target(),
                definition.version()
            );
        }
        xxh3_64(text.as_bytes())
    }

    /// Checks that `event` is one that a fold with this registry and these limits can read.
    pub fn check(&self, event: &[u8], limits: &Limits) -> Result<(), Fault> {
        check(&self.decoder, event, limits)
    }

    /// Whether `event` is a claim, a prompt or the start of a run, in any of its vocabularies.
    pub fn begins_run(&self, event: &[u8]) -> bool {
        let (limits, mut begins_run) =
            (Limits { event_bytes: usize::MAX, ..Limits::default() }, false);
        self.decoder.read(Some(event), &limits, &mut |reading| {
            begins_run = matches!(reading, Reading::Event(line) if line.begins_run());
        });
        begins_run
    }
}

impl Limits {
    /// Checks that `event` is one that a fold with these limits and the built-in vocabularies can read.
    pub fn check(&self, event: &[u8]) -> Result<(), Fault> {
        check(&BUILT_IN_DECODER, event, self)
    }
}

fn check(decoder: &Decoder, event: &[u8], limits: &Limits) -> Result<(), Fault> {
    let mut outcome = Ok(());
    decoder.read(Some(event), limits, &mut |reading| match reading {
        Reading::Bad(bad) => outcome = Err(bad.fault.clone()),
        Reading::Event(line) if line.name == TagChanges::TYPE && decoder.is_native(line) => {
            outcome = TagChanges::check_limits(line.text);
        }
        _ => {}
    });
    outcome
}
