//! Makes a settled log of a session, for a purge or a copy, within the limits of a load.

use std::sync::Arc;

use foldgate_projection::{Fold, driver::NotSettled};

use super::{
    batch::MeasuredFold,
    load::{Loaded, load_to_settle},
    loader::FoldLoader,
    memory::MemoryReservation,
    reader::LogReader,
};
use crate::{
    budget::{Hold, Holder, JointShare},
    log::NewEvent,
    offload::{DropInBackground, offload},
    refusal::Refusal,
    session_id::SessionId,
    user::User,
};

/// Beside the fold, settling holds its events, and a second fold of those to check them by.
const COPIES: usize = 2;

/// A session's whole log, folded from its first entry for one request.
pub struct FreshFold<'a> {
    /// It has read all that the fold has.
    pub reader: LogReader,
    work: DropInBackground<MeasuredFold>,
    loader: &'a FoldLoader,
    memory: Arc<JointShare>,
    hold: Hold,
}

/// The entries of a settled log. They count as their user's memory until this is dropped.
pub struct Settled {
    pub events: Vec<NewEvent>,
    _memory: (MemoryReservation, Hold),
}

#[derive(Debug, thiserror::Error)]
pub enum SettleError {
    #[error(transparent)]
    Refused(#[from] Refusal),
    #[error(transparent)]
    NotSettled(#[from] NotSettled),
}

impl<'a> FreshFold<'a> {
    /// It takes turns and memory as that user's load, and is refused as one would be.
    pub async fn load(
        loader: &'a FoldLoader,
        session: &SessionId,
        user: User,
    ) -> Result<Self, Refusal> {
        let memory = JointShare::new(&loader.memory, || {});
        let hold = memory.hold(Holder::brief(user));
        let Loaded { work, reader, .. } = load_to_settle(loader, session, &memory).await?;
        Ok(Self { reader, work, loader, memory, hold })
    }

    pub fn fold(&self) -> &Fold {
        &self.work.fold
    }

    /// `make` is run on a thread for heavy work, when the user's turn comes.
    pub async fn settle(
        self,
        make: impl FnOnce(Fold) -> Result<Vec<String>, NotSettled> + Send + 'static,
    ) -> Result<Settled, SettleError> {
        let Self { work, loader, memory, hold, .. } = self;
        let turn = loader.foldings.take(memory.payer(), 1).await;
        let mut room = MemoryReservation::new(&memory, COPIES * work.memory.bytes());
        hold.claim()?;
        // The turn and the memory go with the work, which goes on even if the request is dropped.
        offload(move || {
            let (_turn, MeasuredFold { fold, memory: _of_fold }) = (turn, work.into_inner());
            let entry = |event: String| NewEvent { event: event.into(), ..NewEvent::default() };
            let events = Vec::from_iter(make(fold)?.into_iter().map(entry));
            // They are held twice while they are sent.
            room.set(2 * events.iter().map(NewEvent::bytes).sum::<usize>());
            Ok(Settled { events, _memory: (room, hold) })
        })
        .await
    }
}
