//! Removes an erased session's late entries, and finishes an erasure that was cut short.
//!
//! The replica that erased a session looks after it for a day, so this needs no index. So does any
//! replica that has met a late entry.

use std::{
    collections::HashMap,
    sync::Arc,
    time::{Duration, Instant},
};

use foldgate_projection::Registry;
use tokio::{
    sync::{Notify, mpsc},
    task::JoinSet,
    time::{sleep, timeout},
};

use super::{EntryId, Erasure, Error, Log, remove_late};
use crate::session_id::SessionId;

/// The least time between two looks at a session. It doubles while they find nothing.
const PACE: Duration = Duration::from_millis(500);
const LONGEST_PAUSE: Duration = Duration::from_secs(60 * 60);
const LONGEST_RETRY: Duration = Duration::from_secs(60);
/// Entries that wait are removed once no other has joined them for this long.
const GRACE: Duration = Duration::from_secs(10);

pub fn start_cleaner(log: Arc<dyn Log>, registry: Registry) {
    let (sender, mut reminders) = mpsc::unbounded_channel();
    log.streams().cleaner().connect(sender, registry);
    tokio::spawn(async move {
        let (mut sessions, mut tasks) = (HashMap::<SessionId, Arc<Notify>>::new(), JoinSet::new());
        loop {
            tokio::select! {
                Some(session) = reminders.recv() => {
                    let reminder = sessions.entry(session).or_insert_with_key(|session| {
                        let reminder = Arc::new(Notify::new());
                        tasks.spawn(look_after(log.clone(), session.clone(), reminder.clone()));
                        reminder
                    });
                    reminder.notify_one();
                }
                Some(Ok(session)) = tasks.join_next() => { sessions.remove(&session); }
                else => return,
            }
        }
    });
}

async fn look_after(log: Arc<dyn Log>, session: SessionId, reminder: Arc<Notify>) -> SessionId {
    let (mut pause, mut is_finished, mut has_warned) = (PACE, false, false);
    let mut waiting: Option<(EntryId, Instant)> = None;
    loop {
        if timeout(pause, reminder.notified()).await.is_ok() {
            (pause, is_finished) = (PACE, false);
        }
        sleep(PACE).await;
        // Entries may wait only because Redis has gone back to before their log began.
        is_finished =
            (is_finished && waiting.is_none()) || log.finish_erasure(&session).await.is_ok();
        let has_had_its_time = |last| {
            waiting.take_if(|(known, _)| *known != last);
            waiting.get_or_insert((last, Instant::now())).1.elapsed() >= GRACE && is_finished
        };
        let most = match Box::pin(remove_late(log.streams(), &session, has_had_its_time)).await {
            Ok(erasure) if is_finished => {
                waiting = None;
                let erasure = erasure.filter(Erasure::may_hide_entries);
                match erasure.map_or(Duration::ZERO, |erasure| erasure.time_left()) {
                    Duration::ZERO => break,
                    left => left.min(LONGEST_PAUSE),
                }
            }
            Err(Error::Changing) => 2 * PACE,
            Err(Error::NotAStream) => break,
            Err(Error::Refused(cause)) if !std::mem::replace(&mut has_warned, true) => {
                tracing::warn!(%session, "late entries stay hidden, but cannot be removed: {cause}");
                LONGEST_RETRY
            }
            _ => LONGEST_RETRY,
        };
        pause = most.min(2 * pause);
    }
    session
}
