//! The schedule on simulated time, with a log that answers at once.

use std::collections::BTreeSet;

use foldgate_projection::Publication;

use super::*;
use crate::log::Coverage;

const CADENCE: Duration = Duration::from_millis(33);

fn millis(count: u64) -> Duration {
    Duration::from_millis(count)
}

struct Simulation {
    schedule: Schedule,
    rules: Rules,
    now: Instant,
    cadence: Cadence,
    /// The size of each entry that has not been read.
    unread: Vec<usize>,
    /// A `Watch` read has asked for a signal.
    is_watched: bool,
    is_down: bool,
    has_unsent: bool,
    outcome: PublishOutcome,
    steps: Vec<String>,
}

impl Simulation {
    /// A session that one viewer has just opened.
    fn open(cadence: Duration) -> Self {
        let now = Instant::now();
        let mut simulation = Self {
            schedule: Schedule::new(now),
            rules: Rules {
                linger: millis(30_000),
                checkpoint_every: 1000,
                coverage: Coverage::Complete,
                slowest_poll: millis(1000),
                epoch: now,
            },
            now,
            cadence: Cadence::new(cadence),
            unread: Vec::new(),
            is_watched: false,
            is_down: false,
            has_unsent: false,
            outcome: PublishOutcome { fastest_cadence: Some(cadence), ..PublishOutcome::default() },
            steps: Vec::new(),
        };
        simulation.schedule.arrive();
        assert_eq!(simulation.until(0), ["0 load Open", "0 Watch LastEntry", "0 answer 1"]);
        simulation
    }

    fn append(&mut self, sizes: &[usize]) {
        self.unread.extend(sizes);
        if std::mem::take(&mut self.is_watched) {
            self.schedule.pace.signal();
        }
    }

    /// The steps up to this many milliseconds from the start, each after its time.
    fn until(&mut self, end: u64) -> Vec<String> {
        let end = self.rules.epoch + millis(end);
        loop {
            match self.schedule.next(self.now, &self.rules) {
                Step::Wait(Some(at)) if at <= end => {
                    assert!(at > self.now, "it would spin");
                    self.now = at;
                }
                Step::Wait(_) => break,
                Step::Evict => break self.note("evict"),
                step => self.take(step),
            }
        }
        self.now = end;
        std::mem::take(&mut self.steps)
    }

    fn take(&mut self, step: Step) {
        match step {
            Step::Load(_) | Step::Read(_) if self.is_down => {
                self.note("fail");
                self.schedule.failed(self.now);
            }
            Step::Load(reason) => {
                self.note(format!("load {reason:?}"));
                self.outcome.has_late_entries = false;
                let (saved_position, unsaved_bytes) = (self.outcome.position, 3 << 20);
                self.schedule.loaded(
                    self.now,
                    CheckpointTimer { saved_position, unsaved_bytes, ..CheckpointTimer::default() },
                );
                self.schedule.saved(self.now, Duration::ZERO, true);
            }
            Step::Read(Read { access, check }) => {
                self.note(format!("{access:?} {check:?}"));
                let most = if access == Access::Bulk { 1000 } else { 10 };
                let page: Vec<_> = self.unread.drain(..most.min(self.unread.len())).collect();
                self.is_watched |= access == Access::Watch;
                self.has_unsent |= !page.is_empty();
                self.outcome.position += page.len() as u64;
                self.schedule.read(self.now, page.len(), page.iter().sum(), page.len() == most);
            }
            Step::Publish { at_end, moment } => {
                let release =
                    self.has_unsent.then(|| self.cadence.release(Publication::Frame, moment));
                if release == Some(Ok(())) {
                    self.has_unsent = false;
                    self.note("frame");
                }
                if at_end.is_some()
                    && self.outcome.hole_ends.take_if(|end| *end <= moment.now).is_some()
                {
                    self.note("skip");
                }
                self.outcome.next_frame = release.and_then(Result::err);
                self.schedule.published(self.now, self.outcome, &self.rules);
            }
            Step::Answer(0) => {}
            Step::Answer(count) => self.note(format!("answer {count}")),
            Step::Save => {
                self.note("save");
                self.schedule.saved(self.now, millis(10), true);
            }
            Step::Wait(_) | Step::Evict => unreachable!(),
        }
    }

    fn note(&mut self, step: impl std::fmt::Display) {
        self.steps.push(format!("{} {step}", (self.now - self.rules.epoch).as_millis()));
    }
}

fn only(steps: Vec<String>, word: &str) -> Vec<String> {
    steps.into_iter().filter(|step| step.contains(word)).collect()
}

/// `docs/architecture.md` walks through this.
#[test]
fn a_reply_is_signalled_then_read_on_a_beat_and_checked_once_at_rest() {
    let mut session = Simulation::open(CADENCE);
    assert_eq!(session.until(100), [""; 0]);
    session.append(&[100]);
    assert_eq!(session.until(110), ["100 Watch TrailUnlessNews", "100 frame"]);
    session.append(&[100; 4]);
    assert_eq!(
        session.until(1000),
        [
            "140 Poll LastEntry",
            "140 frame",
            "173 Poll LastEntry",
            "181 Poll LastEntry",
            "189 Poll LastEntry",
            "189 Watch TrailUnlessNews"
        ]
    );
    assert_eq!(only(session.until(60_000), "Trail").last().unwrap(), "4140 Watch Trail");
    session.schedule.leave(session.now);
    assert_eq!(session.until(100_000), ["90000 evict"]);
}

#[test]
fn sessions_that_wake_at_any_time_are_read_in_four_groups() {
    let phases: BTreeSet<_> = (1..=66)
        .map(|start| {
            let mut session = Simulation::open(CADENCE);
            session.until(start);
            session.append(&[100]);
            let polls = only(session.until(start + 42), "Poll");
            polls[0].split(' ').next().unwrap().parse::<u64>().unwrap() % 33
        })
        .collect();
    assert_eq!(Vec::from_iter(phases), [0, 8, 16, 24]);
}

#[test]
fn a_steady_stream_costs_one_read_a_frame_and_does_not_drift() {
    let mut session = Simulation::open(CADENCE);
    let mut steps = Vec::new();
    for time in (0..3300).step_by(25) {
        steps.extend(session.until(time));
        session.append(&[100]);
    }
    steps.extend(session.until(3299));
    assert_eq!((only(steps.clone(), "frame").len(), steps.len()), (100, 200));
}

/// As a producer library writes, which has held the text back already.
#[test]
fn a_log_that_is_written_less_often_is_read_soon_after_each_write_with_a_try_or_two() {
    for period in 34..=55 {
        let mut session = Simulation::open(CADENCE);
        let (mut steps, mut delays) = (Vec::new(), 0);
        for time in (0..200).map(|nth| nth * period) {
            session.append(&[100]);
            let since = session.until(time + period);
            let frame = since.iter().find_map(|step| step.strip_suffix(" frame")?.parse().ok());
            delays += frame.unwrap_or(time + period) - time;
            steps.extend(since);
        }
        let reads = steps.len() - only(steps, "frame").len();
        assert!(delays / 200 <= 10 && reads <= 420, "{period}: {} ms, {reads} reads", delays / 200);
    }
}

#[test]
fn at_cadence_zero_every_signal_is_a_read_and_a_frame() {
    let mut session = Simulation::open(Duration::ZERO);
    for time in 1..4 {
        session.until(time);
        session.append(&[100]);
        assert_eq!(
            session.until(time),
            [format!("{time} Watch TrailUnlessNews"), format!("{time} frame")]
        );
    }
}

#[test]
fn a_slow_viewer_is_read_for_often_but_sent_to_seldom() {
    let mut session = Simulation::open(millis(500));
    let mut frames = Vec::new();
    for time in (0..=1200).step_by(20) {
        session.append(&[100]);
        frames.extend(only(session.until(time), "frame"));
    }
    assert_eq!(frames, ["0 frame", "500 frame", "1000 frame"]);
}

#[test]
fn a_backlog_or_large_entries_leave_the_connection_that_tokens_use() {
    let accesses = |sizes: &[usize]| {
        let mut session = Simulation::open(CADENCE);
        session.append(sizes);
        let steps = session.until(0);
        ["Watch", "Poll", "Bulk"].map(|access| only(steps.clone(), access).len())
    };
    assert_eq!(accesses(&[100; 25]), [1, 2, 0]);
    assert_eq!(accesses(&[100; 900]), [1, 7, 1]);
    assert_eq!(accesses(&[100_000; 25]), [1, 0, 1]);
}

#[test]
fn a_request_is_answered_only_by_a_read_that_began_after_it() {
    let mut session = Simulation::open(CADENCE);
    session.schedule.arrive();
    let read = session.schedule.next(session.now, &session.rules);
    session.schedule.arrive();
    session.schedule.arrive();
    assert_eq!(session.schedule.next(session.now, &session.rules), Step::Wait(None));
    session.take(read);
    assert_eq!(
        session.until(0),
        ["0 Watch LastEntry", "0 answer 1", "0 Watch LastEntry", "0 answer 2"]
    );
}

#[test]
fn a_failed_read_is_tried_each_second_and_then_checks_the_whole_trail() {
    let mut session = Simulation::open(CADENCE);
    session.is_down = true;
    session.schedule.pace.doubt();
    assert_eq!(session.until(2500), ["0 fail", "1000 fail", "2000 fail"]);
    session.is_down = false;
    assert_eq!(session.until(9000), ["3000 Bulk Trail", "3000 Watch Trail"]);
}

#[test]
fn a_move_takes_one_thorough_read_and_does_not_hurry_a_retry() {
    let mut session = Simulation::open(CADENCE);
    session.schedule.pace.moved();
    assert_eq!(session.until(0), ["0 Bulk Trail", "0 Watch Trail"]);
    session.is_down = true;
    session.schedule.pace.moved();
    assert_eq!(session.until(500), ["0 fail"]);
    session.schedule.pace.moved();
    session.is_down = false;
    assert_eq!(session.until(9000), ["1000 Bulk Trail", "1000 Watch Trail"]);
}

#[test]
fn a_hole_is_given_up_on_after_a_last_read_and_repairs_rest_in_between() {
    let mut session = Simulation::open(Duration::ZERO);
    session.outcome.hole_ends = Some(session.now + millis(500));
    session.append(&[100]);
    assert_eq!(session.until(600)[2..], ["500 Watch LastEntry", "500 skip"]);
    for (time, repair) in [(700, "600 load GapRepaired"), (1000, "900 load GapRepaired")] {
        session.outcome.has_late_entries = true;
        session.append(&[100]);
        assert_eq!(only(session.until(time), "load"), [repair]);
    }
    // A request does not wait out the rest.
    session.outcome.has_late_entries = true;
    session.schedule.arrive();
    assert_eq!(only(session.until(1000), "load"), ["1000 load GapRepaired"]);
}

#[test]
fn without_signals_a_quiet_log_is_polled_less_and_less() {
    let mut session = Simulation::open(CADENCE);
    session.rules.coverage = Coverage::None;
    session.schedule.pace.doubt();
    assert_eq!(session.until(100).len(), 6);
    session.until(20_000);
    assert_eq!(session.until(30_000).len(), 10);
}

#[test]
fn the_slowest_poll_bounds_a_quiet_log_with_no_signals_or_unsure_ones() {
    for coverage in [Coverage::None, Coverage::Partial] {
        let mut session = Simulation::open(CADENCE);
        (session.rules.coverage, session.rules.slowest_poll) = (coverage, millis(60_000));
        session.schedule.pace.doubt();
        session.until(600_000);
        assert_eq!(session.until(1_200_000).len(), 10, "{coverage:?}");
    }
}

#[test]
fn signals_that_keep_bringing_nothing_wait_longer_each_time() {
    let mut session = Simulation::open(CADENCE);
    let mut reads = Vec::new();
    for time in 0..=3500 {
        reads.extend(session.until(time));
        session.append(&[]);
        reads.extend(session.until(time));
    }
    let times = Vec::from_iter(reads.iter().map(|read| read.split(' ').next().unwrap()));
    assert_eq!(times, ["0", "1", "2", "23", "63", "143", "303", "623", "1263", "2263", "3263"]);

    // An entry waits no longer than the slowest poll, and ends the waiting.
    session.append(&[100]);
    assert_eq!(only(session.until(5000), "frame"), ["4263 frame"]);
    session.append(&[100]);
    assert_eq!(only(session.until(5000), "frame"), ["5000 frame"]);
}

#[test]
fn false_alarms_delay_no_doubt_and_no_signal_that_comes_long_after() {
    let mut session = Simulation::open(CADENCE);
    for time in 1..=10 {
        session.append(&[]);
        session.until(time * 1000);
    }
    session.schedule.pace.doubt();
    assert_eq!(session.until(10_000), ["10000 Watch Trail"]);
    session.until(50_000);
    session.append(&[100]);
    assert_eq!(only(session.until(50_000), "frame"), ["50000 frame"]);
}

#[test]
fn an_expiry_that_is_renewed_every_few_seconds_delays_no_token() {
    let mut session = Simulation::open(CADENCE);
    for time in 1..=20 {
        session.append(&[]);
        session.until(time * 5000);
    }
    session.append(&[100]);
    assert_eq!(only(session.until(100_000), "frame"), ["100000 frame"]);
}

#[test]
fn a_checkpoint_is_due_by_events_or_by_bytes_and_takes_a_hundredth_of_the_time() {
    for entries in [&[10; 1000][..], &[600_000]] {
        let mut session = Simulation::open(CADENCE);
        session.until(10);
        session.append(entries);
        assert_eq!(only(session.until(500), "save"), ["10 save"]);
        session.append(entries);
        assert_eq!(only(session.until(9000), "save"), ["4500 save"]);
    }
}

#[test]
fn a_session_that_could_not_be_loaded_or_is_in_the_way_does_not_linger() {
    let mut session = Simulation::open(CADENCE);
    session.schedule.leave(session.now);
    assert_eq!(session.until(10), [""; 0]);
    session.schedule.stop_lingering();
    assert_eq!(session.until(10), ["10 evict"]);

    (session.schedule, session.is_down) = (Schedule::new(session.now), true);
    session.schedule.arrive();
    assert_eq!(session.until(10), ["10 fail", "10 answer 1"]);
    session.schedule.leave(session.now);
    assert_eq!(session.until(10), ["10 evict"]);
}

#[test]
fn new_definitions_during_a_load_cause_another() {
    let mut session = Simulation::open(CADENCE);
    session.schedule.redefine();
    let load = session.schedule.next(session.now, &session.rules);
    session.schedule.redefine();
    session.take(load);
    assert_eq!(only(session.until(0), "load"), ["0 load ProjectionChanged"; 2]);
}

#[test]
fn new_definitions_take_the_place_of_a_repair_that_failed() {
    let mut session = Simulation::open(CADENCE);
    (session.schedule.stale, session.is_down) = (Some(Reason::GapRepaired), true);
    session.schedule.pace.signal();
    assert_eq!(session.until(0), ["0 fail"]);
    session.is_down = false;
    session.schedule.redefine();
    assert_eq!(only(session.until(0), "load"), ["0 load ProjectionChanged"]);
}

#[test]
fn a_change_that_asks_for_no_frame_rides_along_and_an_urgent_one_goes_at_once() {
    let start = Instant::now();
    let at = |time| Moment { now: start + millis(time), beat: start + millis(time) };
    let mut cadence = Cadence::new(CADENCE);
    assert_eq!(cadence.release(Publication::None, at(0)), Err(start + millis(900)));
    assert_eq!(cadence.release(Publication::Frame, at(5)), Ok(()));
    assert_eq!(cadence.release(Publication::Frame, at(6)), Err(start + millis(38)));
    assert_eq!(cadence.release(Publication::Immediate, at(7)), Ok(()));
}
