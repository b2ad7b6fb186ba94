//! How erased text is known wherever it turns up.
//!
//! Every piece of text that an agent writes ends in a *mark*, such as `[#0012#]`. A session gets a
//! new mark after each erasure, and a worker that writes late has one of its own. So does each
//! message of an editor.

use std::{collections::BTreeSet, fmt, sync::Arc, time::Instant};

use parking_lot::Mutex;

const OPENING: &str = "[#";
const CLOSING: &str = "#]";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Mark(usize);

impl fmt::Display for Mark {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // Long enough that no hash in a checkpoint spells one by chance.
        write!(f, "{OPENING}{:04}{CLOSING}", self.0)
    }
}

pub fn marks_in(text: &str) -> BTreeSet<Mark> {
    let mark = |rest: &str| Some(Mark(rest.split_once(CLOSING)?.0.parse().ok()?));
    text.split(OPENING).skip(1).filter_map(mark).collect()
}

/// Who wrote with each mark of a deployment, and whether that text may still show.
#[derive(Clone, Default)]
pub struct Marks(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    /// A mark is an index into this.
    texts: Vec<(String, Fate)>,
    last_restore: Option<Instant>,
    /// Those that a list has shown again because a restore brought their summary back.
    listed_again: BTreeSet<Mark>,
}

#[derive(Clone, Copy)]
enum Fate {
    Kept,
    /// When the 204 came.
    Erased(Instant),
    /// Its message was removed, and this is when the 204 of a purge came. A copy may still have it.
    Purged(Instant),
    /// It was written after its session was erased, so not even a view that lags may show it.
    Late,
}

/// How far behind an answer may be.
#[derive(Clone, Copy)]
pub struct Reader {
    /// When its request was sent.
    pub asked: Instant,
    /// When it was last found right, with the agents at rest.
    pub settled: Instant,
    pub is_list: bool,
}

impl Marks {
    pub fn begin(&self, session: &str) -> Mark {
        self.add(session, Fate::Kept)
    }

    pub fn begin_late(&self, session: &str) -> Mark {
        self.add(session, Fate::Late)
    }

    fn add(&self, session: &str, fate: Fate) -> Mark {
        let texts = &mut self.0.lock().texts;
        texts.push((session.into(), fate));
        Mark(texts.len() - 1)
    }

    /// A gateway has just answered 204.
    pub fn erase(&self, session: &str) {
        for (owner, fate) in &mut self.0.lock().texts {
            if owner == session && matches!(fate, Fate::Kept | Fate::Purged(_)) {
                *fate = Fate::Erased(Instant::now());
            }
        }
    }

    /// The same for a purge. Says how many of them no earlier one had taken.
    pub fn purge(&self, marks: &BTreeSet<Mark>) -> usize {
        let texts = &mut self.0.lock().texts;
        let new = Vec::from_iter(marks.iter().filter(|mark| matches!(texts[mark.0].1, Fate::Kept)));
        new.iter().for_each(|mark| texts[mark.0].1 = Fate::Purged(Instant::now()));
        new.len()
    }

    pub fn is_purged(&self, mark: Mark) -> bool {
        matches!(self.0.lock().texts.get(mark.0), Some((_, Fate::Purged(_))))
    }

    /// With no archive, a restore undoes every erasure and purge since its backup.
    pub fn undo_erasures(&self, since: Instant) {
        for (_, fate) in &mut self.0.lock().texts {
            if matches!(fate, Fate::Erased(at) | Fate::Purged(at) if *at > since) {
                *fate = Fate::Kept;
            }
        }
    }

    pub fn note_restore(&self) {
        self.0.lock().last_restore = Some(Instant::now());
    }

    /// Describes the first of these that the reader must not have been shown.
    ///
    /// A stream that was open at an erasure may have frames on their way, so it has until it is
    /// next settled. So has a list after a restore, since the index goes back with Redis.
    pub fn forbidden(&self, marks: &BTreeSet<Mark>, reader: Reader) -> Option<String> {
        let State { texts, last_restore, listed_again } = &mut *self.0.lock();
        let restore = last_restore.filter(|at| reader.is_list && *at > reader.settled);
        marks.iter().find_map(|mark| match *texts.get(mark.0)? {
            (_, Fate::Kept) => None,
            (_, Fate::Erased(at) | Fate::Purged(at)) if at > reader.asked.max(reader.settled) => {
                None
            }
            (_, Fate::Erased(at)) if restore.is_some_and(|restore| at < restore) => {
                listed_again.insert(*mark);
                None
            }
            (ref session, Fate::Erased(at)) => {
                Some(format!("text of {session} {mark}, which was erased {:.1?} ago", at.elapsed()))
            }
            (ref session, Fate::Purged(at)) => {
                Some(format!("text of {session} {mark}, which was purged {:.1?} ago", at.elapsed()))
            }
            (ref session, Fate::Late) => {
                Some(format!("text that was written to {session} after its erasure {mark}"))
            }
        })
    }

    /// The same for what has no excuse.
    pub fn erased(&self, marks: &BTreeSet<Mark>) -> Option<String> {
        let now = Instant::now();
        self.forbidden(marks, Reader { asked: now, settled: now, is_list: false })
    }

    /// How many erased titles the lists have shown again, since the last call.
    pub fn take_listed_again(&self) -> usize {
        std::mem::take(&mut self.0.lock().listed_again).len()
    }
}

#[cfg(test)]
mod tests {
    use std::{thread::sleep, time::Duration};

    use super::*;

    /// Later than all that came before, and earlier than all that follows.
    fn moment() -> Instant {
        sleep(Duration::from_millis(1));
        let now = Instant::now();
        sleep(Duration::from_millis(1));
        now
    }

    fn may_show(marks: &Marks, mark: Mark, reader: Reader) -> bool {
        marks.forbidden(&marks_in(&format!("[#x a{mark} b")), reader).is_none()
    }

    #[test]
    fn erased_text_may_reach_only_a_stream_that_was_open_and_late_text_none() {
        let marks = Marks::default();
        let (old, other, before) = (marks.begin("s"), marks.begin("t"), moment());
        marks.erase("s");
        let (new, late, after) = (marks.begin("s"), marks.begin_late("s"), moment());
        let open = Reader { asked: before, settled: before, is_list: false };
        assert!(may_show(&marks, old, open) && !may_show(&marks, late, open));
        for reader in [Reader { asked: after, ..open }, Reader { settled: after, ..open }] {
            assert!(!may_show(&marks, old, reader));
            assert!(may_show(&marks, new, reader) && may_show(&marks, other, reader));
        }
    }

    #[test]
    fn a_restore_excuses_only_a_list_and_only_until_it_is_settled() {
        let marks = Marks::default();
        let (mark, before) = (marks.begin("s"), moment());
        marks.erase("s");
        let list = Reader { asked: moment(), settled: before, is_list: true };
        assert!(!may_show(&marks, mark, list));
        marks.note_restore();
        assert!(may_show(&marks, mark, list));
        assert_eq!(marks.take_listed_again(), 1);
        assert!(!may_show(&marks, mark, Reader { is_list: false, ..list }));
        assert!(!may_show(&marks, mark, Reader { settled: moment(), ..list }));
    }
}
