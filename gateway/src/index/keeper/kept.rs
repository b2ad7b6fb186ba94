//! A fold that the keeper holds on to, so that the next change to its log costs only the new entries.

use std::time::Instant;

use foldgate_projection::{Fold, Reason};

use crate::{
    budget::Joint,
    folding::{Loaded, Read, Reader, Workshop, checkpoints, load},
    log::Page,
    offload::offload,
    refusal::Refusal,
    session_id::SessionId,
};

pub struct Kept(Loaded);

impl Kept {
    pub async fn load(workshop: &Workshop, session: &SessionId) -> Result<Self, Refusal> {
        let memory = Joint::new(&workshop.memory, || {});
        let loaded = load(workshop, session, Reason::Open, &Reader::default(), &memory).await?;
        Ok(Self(loaded.expect("only a repair gives no fold")))
    }

    pub fn fold(&self) -> &Fold {
        &self.0.work.fold
    }

    pub fn reader(&self) -> &Reader {
        &self.0.reader
    }

    pub fn bytes(&self) -> usize {
        self.0.work.charge.bytes()
    }

    /// Folds on to the end of the log. `page` is the answer to the reader's `tail`, if that was asked.
    pub async fn catch_up(
        mut self,
        workshop: &Workshop,
        session: &SessionId,
        page: Option<Page>,
    ) -> Result<Self, Refusal> {
        let log = &*workshop.log;
        // A change that brings no entry may have been a rewrite.
        let mut next = page
            .and_then(|page| self.0.reader.accept(page))
            .filter(|batch| !batch.unfolded().is_empty());
        if next.is_none() {
            next = self.0.reader.next(log, session, Read::THOROUGH).await?;
        }
        while let Some(batch) = next {
            let more = batch.more;
            self.0.work.charge.add(batch.bytes);
            self.0.saving.unsaved_bytes += batch.bytes;
            self.0.work = match batch.fold_unwatched(self.0.work, workshop.settings.gap_wait, false)
            {
                Ok(work) => work,
                Err(rest) => offload(rest).await,
            };
            if !more {
                return self.repair(workshop, session).await;
            }
            next = self.0.reader.next(log, session, Read::ONWARD).await?;
        }
        drop(self);
        Self::load(workshop, session).await
    }

    async fn repair(mut self, workshop: &Workshop, session: &SessionId) -> Result<Self, Refusal> {
        if self.fold().has_late_entries() {
            let memory = Joint::new(&workshop.memory, || {});
            match load(workshop, session, Reason::GapRepaired, &self.0.reader, &memory).await? {
                Some(repaired) => return Ok(Self(repaired)),
                None => self.0.work.fold.give_up_late_entries(),
            }
        }
        Ok(self)
    }

    /// Saves a checkpoint if one is due, so that a long session opens quickly for its first viewer.
    pub async fn save(mut self, workshop: &Workshop, session: &SessionId) -> Self {
        self.0.saving.position = self.fold().position();
        // A rebuild must not bring every archived session back into Redis.
        if !self.0.saving.is_due(Instant::now(), workshop.settings.checkpoint_every)
            || self.0.reader.bookmark().is_some_and(|bookmark| bookmark.is_archived)
        {
            return self;
        }
        let (log, session) = (workshop.log.clone(), session.clone());
        offload(move || {
            let (took, is_saved) = checkpoints::save(&log, &session, self.fold(), &self.0.reader);
            self.0.saving.tried(Instant::now(), took, is_saved);
            self
        })
        .await
    }
}
