//! A fold that the keeper holds on to, so that the next change to its log costs only the new entries.

use std::time::Instant;

use foldgate_projection::{Fold, Reason};

use super::context::Context;
use crate::{
    budget::JointShare,
    folding::{FoldLoader, Loaded, LogReader, Read, checkpoints, load},
    log::{Page, Tier},
    offload::offload,
    refusal::Refusal,
    session_id::SessionId,
    telemetry::METRICS,
};

pub struct CachedFold(Loaded);

impl CachedFold {
    async fn load(loader: &FoldLoader, session: &SessionId) -> Result<Self, Refusal> {
        let memory = JointShare::new(&loader.memory, || {});
        let loaded = load(loader, session, Reason::Open, &LogReader::default(), &memory).await?;
        Ok(Self(loaded.expect("only a repair gives no fold")))
    }

    pub fn fold(&self) -> &Fold {
        &self.0.work.fold
    }

    pub fn reader(&self) -> &LogReader {
        &self.0.reader
    }

    pub fn bytes(&self) -> usize {
        self.0.work.memory.bytes()
    }

    /// Folds on to the end of the log. `page` is the answer to the reader's `tail`, if that was asked.
    pub async fn catch_up(
        mut self,
        loader: &FoldLoader,
        session: &SessionId,
        page: Option<Page>,
    ) -> Result<Self, Refusal> {
        let log = &*loader.log;
        // A change that brings no entry may have been a rewrite.
        let mut next = page
            .and_then(|page| self.0.reader.accept(page))
            .filter(|batch| !batch.unfolded().is_empty());
        if next.is_none() {
            next = self.0.reader.next(log, session, Read::THOROUGH).await?;
        }
        while let Some(batch) = next {
            let more = batch.more;
            self.0.work.memory.add(batch.bytes);
            self.0.saving.unsaved_bytes += batch.bytes;
            self.0.work = match batch.fold_unwatched(self.0.work, loader.settings.gap_wait, false) {
                Ok(work) => work,
                Err(rest) => offload(rest).await,
            };
            if !more {
                return self.repair(loader, session).await;
            }
            next = self.0.reader.next(log, session, Read::ONWARD).await?;
        }
        drop(self);
        Self::load(loader, session).await
    }

    async fn repair(mut self, loader: &FoldLoader, session: &SessionId) -> Result<Self, Refusal> {
        if self.fold().has_late_entries() {
            let memory = JointShare::new(&loader.memory, || {});
            match load(loader, session, Reason::GapRepaired, &self.0.reader, &memory).await? {
                Some(repaired) => return Ok(Self(repaired)),
                None => self.0.work.fold.give_up_late_entries(),
            }
        }
        Ok(self)
    }

    /// A load, after which the archive gets a checkpoint if it has all of the log and one is due.
    pub async fn load_and_archive(context: &Context, session: &SessionId) -> Result<Self, Refusal> {
        let mut cached = Self::load(&context.loader, session).await?;
        let Loaded { work, reader, saving, began_from } = &mut cached.0;
        saving.position = work.fold.position();
        let is_due = match began_from {
            None => saving.is_due(Instant::now(), context.loader.settings.checkpoint_every),
            Some(Tier::Archived) => saving.position > saving.saved_position,
            // It may have entries that were rewritten since, and the archive would keep them for good.
            Some(Tier::Live) => false,
        };
        let is_due = is_due && reader.last_id() == reader.last_archived();
        let Some(archive) = context.archive.clone().filter(|_| is_due) else { return Ok(cached) };
        let (checkpoint, cached) =
            offload(move || (checkpoints::lasting(cached.fold(), cached.reader()), cached)).await;
        let Some(checkpoint) = checkpoint else { return Ok(cached) };
        let (session, edition) = (session.clone(), cached.reader().edition());
        // A task of its own, since it must tidy after its write even if the term ends.
        let save = async move { archive.save_checkpoint(&session, edition, checkpoint).await };
        let is_saved = matches!(tokio::spawn(save).await, Ok(Ok(())));
        METRICS.checkpoints.count(if is_saved { "saved" } else { "unsaved" });
        Ok(cached)
    }

    /// Saves a checkpoint if one is due, so that a long session opens quickly for its first viewer.
    pub async fn save(mut self, loader: &FoldLoader, session: &SessionId) -> Self {
        self.0.saving.position = self.fold().position();
        // Neither a rebuild nor a label may bring an archived session back into Redis.
        if !self.0.saving.is_due(Instant::now(), loader.settings.checkpoint_every)
            || self.0.reader.rests_in_archive()
        {
            return self;
        }
        let (log, session) = (loader.log.clone(), session.clone());
        offload(move || {
            let (took, is_saved) = checkpoints::save(&log, &session, self.fold(), &self.0.reader);
            self.0.saving.tried(Instant::now(), took, is_saved);
            self
        })
        .await
    }
}
