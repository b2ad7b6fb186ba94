//! A fold that the keeper holds on to, so that the next change to its log costs only the new entries.

use std::time::Instant;

use foldgate_projection::{Fold, Reason};

use crate::{
    budget::Joint,
    folding::{Loaded, Read, Reader, Saving, Work, Workshop, checkpoints, load},
    log::Page,
    offload::{Bulky, offload},
    refusal::Refusal,
    session_id::SessionId,
};

pub struct Kept {
    work: Bulky<Work>,
    pub reader: Reader,
    saving: Saving,
}

impl Kept {
    pub async fn load(workshop: &Workshop, session: &SessionId) -> Result<Self, Refusal> {
        let memory = Joint::new(&workshop.memory, || {});
        let loaded = load(workshop, session, Reason::Open, &Reader::default(), &memory).await?;
        Ok(loaded.expect("only a repair gives no fold").into())
    }

    pub fn fold(&self) -> &Fold {
        &self.work.fold
    }

    pub fn bytes(&self) -> usize {
        self.work.charge.bytes()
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
            .and_then(|page| self.reader.accept(page))
            .filter(|batch| !batch.unfolded().is_empty());
        if next.is_none() {
            next = self.reader.next(log, session, Read::THOROUGH).await?;
        }
        while let Some(batch) = next {
            let more = batch.more;
            self.work.charge.add(batch.bytes);
            self.saving.unsaved_bytes += batch.bytes;
            self.work = match batch.fold_unwatched(self.work, workshop.settings.gap_wait, false) {
                Ok(work) => work,
                Err(rest) => offload(rest).await,
            };
            if !more {
                return self.repair(workshop, session).await;
            }
            next = self.reader.next(log, session, Read::ONWARD).await?;
        }
        drop(self);
        Self::load(workshop, session).await
    }

    async fn repair(mut self, workshop: &Workshop, session: &SessionId) -> Result<Self, Refusal> {
        if self.fold().has_late_entries() {
            let memory = Joint::new(&workshop.memory, || {});
            match load(workshop, session, Reason::GapRepaired, &self.reader, &memory).await? {
                Some(repaired) => return Ok(repaired.into()),
                None => self.work.fold.give_up_late_entries(),
            }
        }
        Ok(self)
    }

    /// Saves a checkpoint if one is due, so that a long session opens quickly for its first viewer.
    pub async fn save(mut self, workshop: &Workshop, session: &SessionId) -> Self {
        self.saving.position = self.fold().position();
        // A rebuild must not bring every archived session back into Redis.
        if !self.saving.is_due(Instant::now(), workshop.settings.checkpoint_every)
            || self.reader.bookmark().is_some_and(|bookmark| bookmark.is_archived)
        {
            return self;
        }
        let (log, session) = (workshop.log.clone(), session.clone());
        offload(move || {
            let began = Instant::now();
            let is_saved = checkpoints::save(&log, &session, self.fold(), &self.reader);
            self.saving.tried(Instant::now(), began.elapsed(), is_saved);
            self
        })
        .await
    }
}

impl From<Loaded> for Kept {
    fn from(Loaded { work, reader, restored_at, log_bytes }: Loaded) -> Self {
        let saving =
            Saving { saved_position: restored_at, unsaved_bytes: log_bytes, ..Saving::default() };
        Self { work, reader, saving }
    }
}
