//! Logs of several writers: the view depends on the stream, and not on timers or checkpoints.

use fastrand::Rng;
use foldgate_projection::{Entry, Fold, FrameKind, Limits, Origin, Window};
use proptest::{collection::vec, prelude::*};

use crate::{
    config,
    logs::{Event, logs},
    support::*,
};

/// The first has no numbers, and the second uses `seq`.
const WRITERS: [&str; 5] = ["", "seq", "a", "b", "c"];

#[derive(Clone, Copy)]
struct Written<'a> {
    writer: &'a str,
    number: u64,
    event: &'a Event,
}

impl Written<'_> {
    fn push(&self, fold: &mut Fold) {
        match self.writer {
            "" => _ = fold.push(Entry::new(Origin::Line(1), Some(self.event.as_ref()))),
            "seq" => push_numbered(fold, self.number, self.event),
            writer => push_written(fold, writer, self.number, self.event),
        }
    }
}

/// Adds, anywhere, what the producer libraries put around a run.
fn shorten_and_claim(mut log: Vec<Event>, rng: &mut Rng) -> Vec<Event> {
    log.truncate(60);
    for json in
        [r#"{"type":"run/claim"}"#, r#"{"type":"run/end","data":{"own":true,"reason":"error"}}"#]
    {
        if rng.bool() {
            log.insert(rng.usize(..=log.len()), Event { json: json.into(), only_extends: None });
        }
    }
    log
}

/// Gives each log to a writer, and lets them take turns.
fn interleave<'a>(logs: &'a [Vec<Event>], rng: &mut Rng) -> Vec<Written<'a>> {
    let mut turns: Vec<_> = (0..logs.len()).flat_map(|nth| vec![nth; logs[nth].len()]).collect();
    rng.shuffle(&mut turns);
    let mut counts = vec![0; logs.len()];
    let next = |nth: usize| {
        counts[nth] += 1;
        let (writer, number) = (WRITERS[WRITERS.len() - 1 - nth], counts[nth] - 1);
        Written { writer, number: number as u64, event: &logs[nth][number] }
    };
    turns.into_iter().map(next).collect()
}

/// Loses, repeats, misnumbers and moves some entries.
fn spoil<'a>(clean: &[Written<'a>], rng: &mut Rng) -> Vec<Written<'a>> {
    let mut stream = Vec::new();
    for entry in clean {
        match rng.u8(..40) {
            0 | 1 => {}
            2..5 => stream.extend([entry, entry]),
            5 => stream
                .extend([*entry, Written { event: rng.choice(clean).unwrap().event, ..*entry }]),
            6 => stream.push(Written { number: 1 << rng.u32(12..40) | rng.u64(..2), ..*entry }),
            _ => stream.push(*entry),
        }
    }
    for _ in 0..stream.len() / 5 {
        let from = rng.usize(..stream.len());
        let entry = stream.remove(from);
        let reach = if rng.bool() { 8 } else { 200 };
        stream.insert((from + rng.usize(..reach)).min(stream.len()), entry);
    }
    stream
}

/// Folds as a replica does. At any entry, each one time in `rarity`, the gap timer fires, late
/// entries are repaired, or another replica takes over from a checkpoint.
fn replica(stream: &[Written<'_>], limits: Limits, rng: &mut Rng, rarity: u32) -> Fold {
    let empty = || Fold::new("s1", registry(), limits);
    let repair = |mut fold: Fold, so_far: &[Written<'_>]| {
        // One pass for the late entries, one for those that a checkpoint forgot, and one for a `seq` 0
        // that was only in time because the 1 before it was waiting behind another hole.
        for _ in 0..3 {
            let Some(again) = fold.refold() else { break };
            fold = again;
            so_far.iter().for_each(|entry| entry.push(&mut fold));
        }
        assert!(!fold.has_late_entries(), "three more passes must be enough");
        fold
    };
    let mut fold = empty();
    for (nth, entry) in stream.iter().enumerate() {
        entry.push(&mut fold);
        if rng.u32(..rarity) == 0 {
            fold.skip_holes(u64::MAX);
        }
        if rng.u32(..rarity) == 0 && rng.u8(..8) == 0 {
            fold = repair(fold, &stream[..=nth]);
        }
        if let Some(checkpoint) = (rng.u32(..rarity) == 0).then(|| fold.checkpoint()).flatten() {
            fold = empty().restore(&checkpoint).unwrap();
        }
    }
    let mut fold = repair(fold, stream);
    fold.skip_holes(u64::MAX);
    fold
}

fn fold_plainly(stream: &[Written<'_>]) -> Fold {
    replica(stream, Limits::default(), &mut Rng::with_seed(0), u32::MAX)
}

proptest! {
    #![proptest_config(config(60))]

    #[test]
    fn a_spoilt_stream_gives_one_view_whenever_the_timer_fires_and_wherever_a_checkpoint_falls(
        logs in vec(logs(), 1..=WRITERS.len()),
        seed: u64,
        rarity in prop_oneof![Just(1), 2..40_u32],
        gap_entries in prop_oneof![0..5_usize, Just(10_000)],
    ) {
        let mut rng = Rng::with_seed(seed);
        let logs: Vec<Vec<_>> = logs.into_iter().map(|log| shorten_and_claim(log, &mut rng)).collect();
        let stream = spoil(&interleave(&logs, &mut rng), &mut rng);
        let mut limits = Limits::default();
        limits.gap_entries = gap_entries;

        let mut patient = fold_plainly(&stream);
        let mut hasty = replica(&stream, limits, &mut rng, rarity);
        prop_assert_eq!(view(&hasty, everything()), view(&patient, everything()));
        let mut client = Client::open(&mut patient, everything(), Window::All);
        prop_assert_eq!(client.resume(&mut hasty, Window::All), FrameKind::Patch);
    }

    #[test]
    fn a_late_entry_folds_just_before_its_writers_next(logs in vec(logs(), 1..=4), seed: u64) {
        let mut rng = Rng::with_seed(seed);
        let mut stream = interleave(&logs, &mut rng);
        stream.extend(stream.clone().into_iter().filter(|_| rng.bool()));
        rng.shuffle(&mut stream);

        // The rule, written the slow way.
        let mut ordered: Vec<Written<'_>> = Vec::new();
        for entry in &stream {
            let is_next = |other: &Written<'_>| other.writer == entry.writer && other.number >= entry.number;
            match ordered.iter().position(is_next) {
                Some(next) if ordered[next].number == entry.number => {}
                next => ordered.insert(next.unwrap_or(ordered.len()), *entry),
            }
        }
        let (shuffled, ordered) = (fold_plainly(&stream), fold_plainly(&ordered));
        prop_assert_eq!(view(&shuffled, everything()), view(&ordered, everything()));
    }

    #[test]
    fn one_writer_gives_the_view_of_an_unnumbered_log(log in logs()) {
        let mut written = empty_fold();
        (0..).zip(&log).for_each(|(index, event)| push_written(&mut written, "a", index, event));
        // A notice names its entry, and these have other ids.
        prop_assume!(written.take_counts().bad == 0);
        let mut nodes = view(&written, everything());
        let open_turns = nodes.iter_mut().filter_map(|node| node.pointer_mut("/data/openTurns/0"));
        open_turns.filter_map(|it| it.as_object_mut()).for_each(|it| _ = it.remove("writer"));
        prop_assert_eq!(nodes, view(&fold_of(&log), everything()));
    }
}
