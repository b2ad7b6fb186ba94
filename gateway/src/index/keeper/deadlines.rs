//! When each session is to be erased for its age. Times are in Unix milliseconds.
//!
//! Every look says when its session is due, and the hourly sweep looks at them all. So this needs to
//! remember only those that are due soon, and a later sweep brings back any that it lets go.

use std::{collections::HashMap, time::Duration};

use super::{
    sweep::AT_LEAST_EVERY,
    timetable::{Timetable, retry_after},
};
use crate::{index::record::Arrival, session_id::SessionId};

/// What is soon. It leaves room for a sweep that takes hours.
const HORIZON: u64 = 6 * AT_LEAST_EVERY.as_millis() as u64;
const FIRST_RETRY: Duration = Duration::from_millis(500);

pub struct Deadlines {
    /// The `erase-after`.
    after: u64,
    /// Past this many sessions, it lets go of those that are due last.
    most: usize,
    /// Each with how many tries in a row have failed.
    sessions: HashMap<SessionId, (Arrival, u32)>,
    /// It lacks those that are being erased.
    due: Timetable<u64>,
}

impl Deadlines {
    pub fn new(after: Duration, most: usize) -> Self {
        let (sessions, due) = Default::default();
        Self { after: after.as_millis() as u64, most, sessions, due }
    }

    /// Takes what the index now has of a session.
    pub fn note(&mut self, session: &SessionId, arrival: Option<Arrival>, now: u64) {
        if self.sessions.get(session).map(|(known, _)| *known) == arrival {
            return;
        }
        self.sessions.remove(session);
        self.due.cancel(session);
        if let Some(arrival) = arrival.filter(|it| self.deadline(it) < now + HORIZON) {
            self.sessions.insert(session.clone(), (arrival, 0));
            self.due.plan(session.clone(), self.deadline(&arrival));
        }
        if self.sessions.len() > self.most
            && let Some(latest) = self.due.pop_latest()
        {
            self.sessions.remove(&latest);
        }
    }

    /// Takes the session that has been due longest. It must be given to [`conclude`](Self::conclude).
    pub fn pop_due(&mut self, now: u64) -> Option<(SessionId, Arrival)> {
        let (_, session) = self.due.pop_due(now)?;
        self.sessions.get(&session).map(|(arrival, _)| (session, *arrival))
    }

    /// Gives how many tries in a row have now failed. One for a log that has changed since does not count.
    pub fn conclude(
        &mut self,
        session: &SessionId,
        tried: Arrival,
        is_gone: bool,
        now: u64,
    ) -> u32 {
        let deadline = self.deadline(&tried);
        match self.sessions.get_mut(session).filter(|(known, _)| *known == tried) {
            Some((_, failures)) if !is_gone => {
                let retry = now + retry_after(FIRST_RETRY, *failures).as_millis() as u64;
                // The clock may have been set back.
                self.due.plan(session.clone(), retry.max(deadline));
                *failures += 1;
                return *failures;
            }
            Some(_) => _ = self.sessions.remove(session),
            None => {}
        }
        0
    }

    /// How many sessions are due, and not yet erased.
    pub fn backlog(&self, now: u64) -> usize {
        self.sessions.values().filter(|(arrival, _)| self.deadline(arrival) <= now).count()
    }

    fn deadline(&self, arrival: &Arrival) -> u64 {
        arrival.at.saturating_add(self.after)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MINUTE: u64 = 60_000;
    const MONTH: u64 = 30 * 24 * 60 * MINUTE;

    /// Sweeps hourly from `start`, and erases at most one a minute. Gives how late each session went, and
    /// the most that were remembered.
    fn run(arrivals: impl Iterator<Item = u64>, start: u64, most: usize) -> (Vec<u64>, usize) {
        let session = |at| (format!("s{at}").parse().unwrap(), Arrival { at, log: <_>::default() });
        let mut left: HashMap<SessionId, Arrival> = arrivals.map(session).collect();
        let mut deadlines = Deadlines::new(Duration::from_millis(MONTH), most);
        let (mut lateness, mut held) = (Vec::new(), 0);
        for now in (start..3 * MONTH).step_by(MINUTE as usize) {
            if now.is_multiple_of(AT_LEAST_EVERY.as_millis() as u64) {
                left.iter().for_each(|(id, arrival)| deadlines.note(id, Some(*arrival), now));
            }
            held = held.max(deadlines.sessions.len());
            if let Some((id, arrival)) = deadlines.pop_due(now) {
                lateness.push(now.checked_sub(arrival.at + MONTH).expect("it is young"));
                deadlines.conclude(&id, arrival, left.remove(&id).is_some(), now);
            }
        }
        assert!(left.is_empty());
        (lateness, held)
    }

    #[test]
    fn a_month_of_sessions_goes_on_time_and_only_the_next_hours_are_remembered() {
        let (lateness, held) = run((1..MONTH).step_by(217 * MINUTE as usize), 0, usize::MAX);
        assert!(lateness.iter().all(|late| *late < MINUTE));
        assert_eq!(held, 2);
    }

    #[test]
    fn a_backlog_goes_oldest_first_however_little_of_it_fits() {
        let (lateness, held) = run((0..50).map(|nth| nth * 500 * MINUTE), 2 * MONTH, 10);
        assert!(lateness.is_sorted_by(|earlier, later| earlier > later));
        assert_eq!(held, 10);
    }
}
