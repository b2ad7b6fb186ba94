//! Folds a session from its checkpoint or from the start, out of sight of its viewers.
//!
//! A load takes a turn before it reads anything, so that a storm of them waits in little memory. It
//! begins with a short turn, of which there are many. Before any read that could be large, it changes
//! that for one of the few long turns. So a short log never waits for the whole of a long one.

use std::{
    future::pending,
    sync::{Arc, OnceLock},
    time::{Duration, Instant},
};

use foldgate_projection::{Fold, Reason};
use parking_lot::Mutex;
use tokio::time::sleep;
use tracing::{Instrument, Span, field::Empty};

use super::{
    allocator::HeavyLoad,
    batch::{Batch, MeasuredFold},
    checkpoints::{self, CheckpointTimer},
    heavy::Thread,
    loader::FoldLoader,
    memory::MemoryReservation,
    reader::{LogReader, Read},
};
use crate::{
    budget::{JointShare, Turn},
    log::{self, ReadState, Tier},
    offload::{DropInBackground, LARGE, offload},
    refusal::Refusal,
    session_id::SessionId,
};

/// A load that is still short after this is waiting for something, such as a store that is away. Its
/// turn goes to the next, which may not need that.
const SHORT_TURN: Duration = Duration::from_secs(1);
/// Small objects take about this many times their text.
const GROWTH: usize = 16;
/// This much of a page needs no room, or an ordinary chat would look like a large one.
const HARMLESS_BYTES: usize = 256 << 10;
/// A second pass places every late entry that the gap buffer can hold. This bounds the odd case.
const MOST_PASSES: usize = 4;

pub struct Loaded {
    pub work: DropInBackground<MeasuredFold>,
    pub reader: LogReader,
    /// It counts from the checkpoint that the load began with, if any.
    pub saving: CheckpointTimer,
    /// Where that checkpoint was.
    pub began_from: Option<Tier>,
}

struct Load<'a> {
    loader: &'a FoldLoader,
    session: &'a SessionId,
    /// Nobody has the session open yet, so limits may refuse it.
    may_refuse: bool,
    /// The fold must be one that can be settled, which none from a checkpoint is.
    is_to_settle: bool,
    memory: &'a Arc<JointShare>,
    short_turn: &'a Mutex<Option<Turn>>,
    long_turn: Option<Turn>,
    heavy: OnceLock<HeavyLoad>,
}

/// `current` is the reader of the fold that is to be replaced. `None` if that fold should stay: it has
/// rows that have been trimmed from the log, and a repair would lose them. The new fold counts in
/// `memory`, and the turns count for the user who pays for that.
pub async fn load(
    loader: &FoldLoader,
    session: &SessionId,
    reason: Reason,
    current: &LogReader,
    memory: &Arc<JointShare>,
) -> Result<Option<Loaded>, Refusal> {
    load_in_turn(loader, session, reason, current, memory, false).await
}

/// As a load that opens the session, but from its first entry, and into a fold that can be settled.
pub(super) async fn load_to_settle(
    loader: &FoldLoader,
    session: &SessionId,
    memory: &Arc<JointShare>,
) -> Result<Loaded, Refusal> {
    let none = LogReader::default();
    let loaded = load_in_turn(loader, session, Reason::Open, &none, memory, true).await?;
    Ok(loaded.ok_or(log::Error::Changing)?)
}

async fn load_in_turn(
    loader: &FoldLoader,
    session: &SessionId,
    reason: Reason,
    current: &LogReader,
    memory: &Arc<JointShare>,
    is_to_settle: bool,
) -> Result<Option<Loaded>, Refusal> {
    let may_refuse = reason == Reason::Open && loader.is_for_viewers();
    if may_refuse {
        memory.share.claim()?;
    }
    let short_turn = &Mutex::new(Some(loader.short_loads.take(memory.payer(), 1).await));
    // Boxed, or every load that waits would carry the room for its work.
    Box::pin(async move {
        let (long_turn, heavy) = Default::default();
        let attempt = Load {
            loader,
            session,
            may_refuse,
            is_to_settle,
            memory,
            short_turn,
            long_turn,
            heavy,
        };
        let lapse = async {
            sleep(SHORT_TURN).await;
            short_turn.lock().take();
            pending().await
        };
        tokio::select! {
            biased;
            loaded = attempt.replace(reason, current) => loaded,
            never = lapse => never,
        }
    })
    .await
}

impl Load<'_> {
    async fn replace(self, reason: Reason, current: &LogReader) -> Result<Option<Loaded>, Refusal> {
        let Self { loader, session, .. } = self;
        let is_repair = reason == Reason::GapRepaired;
        let repair = is_repair.then(|| loader.span(|| tracing::info_span!("gap repair", %session)));
        let repair = repair.unwrap_or_else(Span::none);
        let span = repair.in_scope(|| {
            loader.span(|| tracing::info_span!("cold load", %session, ?reason, events = Empty))
        });
        let loaded = self.fold_whole_log(reason).instrument(span).instrument(repair).await?;
        if is_repair {
            if loaded.reader.misses_more_than(current) {
                return Ok(None);
            }
            loader.measure(|metrics| metrics.gaps_repaired.increment(1));
        }
        Ok(Some(loaded))
    }

    async fn fold_whole_log(mut self, reason: Reason) -> Result<Loaded, Refusal> {
        let began = Instant::now();
        self.check_memory(0)?;
        // Any checkpoint may have the hole in it that a repair is for.
        let is_afresh = reason == Reason::GapRepaired || self.is_to_settle;
        let mut loaded = if is_afresh { None } else { self.continue_checkpoint().await? };
        for _ in 0..MOST_PASSES {
            loaded = match loaded {
                None => self.pass(self.work(self.empty_fold()), LogReader::default()).await?,
                Some(earlier) if earlier.work.fold.has_late_entries() => {
                    self.refold(earlier).await?
                }
                Some(_) => break,
            };
        }
        let loaded = loaded.ok_or(log::Error::Changing)?;
        Span::current().record("events", loaded.work.fold.position());
        self.loader.measure(|metrics| metrics.cold_load.record(began.elapsed()));
        Ok(loaded)
    }

    fn empty_fold(&self) -> Fold {
        Fold::new(
            self.session.as_str(),
            self.loader.registry.read().clone(),
            self.loader.settings.limits(),
        )
    }

    fn work(&self, mut fold: Fold) -> DropInBackground<MeasuredFold> {
        if self.is_to_settle {
            fold.prepare_to_settle();
        }
        DropInBackground::new(MeasuredFold { fold, memory: MemoryReservation::new(self.memory, 0) })
    }

    /// A checkpoint is only a cache, so one that cannot be used means folding from the start.
    async fn continue_checkpoint(&mut self) -> Result<Option<Loaded>, Refusal> {
        if self.loader.settings.checkpoint_every == 0 {
            return Ok(None);
        }
        let (streams, mut state) = (self.loader.log.streams(), ReadState::default());
        let (checkpoint, tier) =
            match self.loader.log.newest_checkpoint(self.session, &mut state).await {
                Ok(Some(checkpoint)) => checkpoint,
                Ok(None) => {
                    let reader = LogReader::default().knowing(state);
                    return self.pass(self.work(self.empty_fold()), reader).await;
                }
                // It may hold history that the log has lost, and a fold without it would be saved over it.
                // A store that is away would only be waited for twice.
                Err(error @ (log::Error::Unreachable | log::Error::ArchiveAway)) => {
                    return Err(error.into());
                }
                Err(_) => return Ok(None),
            };
        let loaded = match self.restore(checkpoint).await? {
            Some((work, reader)) => self.pass(work, reader.knowing(state)).await?,
            None => None,
        };
        if loaded.is_none()
            && (streams.length(self.session).await? == 0
                || streams.erasure(self.session).await?.is_some_and(|it| it.purge.is_some()))
        {
            // Its log has been deleted or purged, and it must not keep the text.
            let _ = streams.drop_checkpoint(self.session).await;
        }
        let outcome = if loaded.is_some() { "used" } else { "ignored" };
        self.loader.measure(|metrics| metrics.checkpoints.count(outcome));
        Ok(loaded.map(|loaded| Loaded { began_from: Some(tier), ..loaded }))
    }

    async fn restore(
        &mut self,
        checkpoint: Vec<u8>,
    ) -> Result<Option<(DropInBackground<MeasuredFold>, LogReader)>, Refusal> {
        let (fold, mut memory) =
            (self.empty_fold(), MemoryReservation::new(self.memory, checkpoint.len()));
        let bytes = checkpoints::unpacked_size(&checkpoint).unwrap_or_default();
        if bytes > LARGE {
            self.take_long_turn().await?;
        }
        self.with_room(bytes, move || {
            let (mut fold, reader) = checkpoints::decode(&checkpoint, fold)?;
            memory.measure(&mut fold, Thread::Background).ok()?;
            Some((DropInBackground::new(MeasuredFold { fold, memory }), reader))
        })
        .await
    }

    /// Folds the log again, with the entries that came late to `earlier` in their places.
    async fn refold(&mut self, mut earlier: Loaded) -> Result<Option<Loaded>, Refusal> {
        let Some(fold) = earlier.work.fold.refold() else { return Ok(Some(earlier)) };
        let mut loaded = self.pass(self.work(fold), LogReader::default()).await?;
        // The late entries that one pass hands to the next are only good for the same log.
        if self.read(&mut earlier.reader.clone(), Read::THOROUGH).await?.is_none() {
            loaded = None;
        } else if let Some(worse) =
            loaded.as_mut().filter(|new| new.reader.misses_more_than(&earlier.reader))
        {
            earlier.work.fold.give_up_late_entries();
            std::mem::swap(worse, &mut earlier);
        } else if loaded.is_none() {
            // A trim has overtaken the pass.
            return Ok(Some(earlier));
        }
        Ok(loaded)
    }

    /// Reads to the end of the log. `None` if the log does not continue from `reader`, or changes.
    async fn pass(
        &mut self,
        mut work: DropInBackground<MeasuredFold>,
        mut reader: LogReader,
    ) -> Result<Option<Loaded>, Refusal> {
        let (log, restored_at) = (&*self.loader.log, work.fold.position());
        let first = self.read(&mut reader, Read::THOROUGH).await?;
        let mut next = first.filter(|batch| batch.overlapped || restored_at == 0);
        let mut saving =
            CheckpointTimer { saved_position: restored_at, ..CheckpointTimer::default() };
        while let Some(batch) = next {
            saving.unsaved_bytes += batch.bytes;
            work.memory.add(batch.bytes);
            if !batch.more {
                let work = self.fold(work, batch).await?;
                if self.may_refuse {
                    self.memory.share.claim()?;
                }
                return Ok(Some(Loaded { work, reader, saving, began_from: None }));
            }
            if saving.unsaved_bytes > LARGE {
                self.take_long_turn().await?;
            }
            if self.long_turn.is_none() {
                work = self.fold(work, batch).await?;
                next = self.read(&mut reader, Read::ONWARD).await?;
                continue;
            }
            // The next page is on its way while this one is folded.
            let (read, folded) =
                tokio::join!(reader.next(log, self.session, Read::ONWARD), self.fold(work, batch));
            (next, work) = (read?, folded?);
        }
        Ok(None)
    }

    async fn read(&mut self, reader: &mut LogReader, read: Read) -> Result<Option<Batch>, Refusal> {
        let log = &*self.loader.log;
        if self.long_turn.is_none() {
            match reader.next_unless_large(log, self.session, read).await {
                Err(log::Error::Deferred) => self.take_long_turn().await?,
                batch => return Ok(batch?),
            }
        }
        Ok(reader.next(log, self.session, read).await?)
    }

    async fn fold(
        &self,
        work: DropInBackground<MeasuredFold>,
        batch: Batch,
    ) -> Result<DropInBackground<MeasuredFold>, Refusal> {
        let bytes = batch.bytes;
        let mut work = match batch.fold_unwatched(work, self.loader.settings.gap_wait, true) {
            Ok(work) => work,
            Err(rest) => self.with_room(bytes, rest).await?,
        };
        self.loader.measure(|metrics| metrics.count(work.fold.take_counts()));
        Ok(work)
    }

    /// Does heavy work on this many bytes, if there is room for it when its turn comes.
    async fn with_room<T: Send + 'static>(
        &self,
        bytes: usize,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T, Refusal> {
        self.heavy.get_or_init(HeavyLoad::begin);
        let _turn = self.loader.foldings.take(self.memory.payer(), 1).await;
        // Most JSON grows far less, so up to half of the limit, anything may be tried.
        let growth = bytes.saturating_sub(HARMLESS_BYTES).saturating_mul(GROWTH);
        let growth = growth.min(self.loader.memory.limit / 2);
        self.check_memory(growth)?;
        Ok(offload(work).await)
    }

    async fn take_long_turn(&mut self) -> Result<(), Refusal> {
        if self.long_turn.is_none() {
            // What it has read so far stays in memory while it waits.
            self.check_memory(0)?;
            self.short_turn.lock().take();
            self.heavy.get_or_init(HeavyLoad::begin);
            let user = self.memory.payer();
            self.long_turn = Some(match self.may_refuse {
                true => self.loader.long_turn(user).await?,
                false => self.loader.long_loads.take(user, 1).await,
            });
        }
        Ok(())
    }

    fn check_memory(&self, growth: usize) -> Result<(), Refusal> {
        if self.may_refuse { self.memory.share.claim_so_far(growth) } else { Ok(()) }
    }
}
