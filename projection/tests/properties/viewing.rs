//! Whatever a viewer does, its frames add up to a fresh snapshot.

use foldgate_projection::{Fold, FrameKind, Selection, Viewer, Window};
use proptest::{collection::vec, prelude::*, sample::Index};
use serde_json::Value;

use crate::{config, logs::logs, selections, support::*};

/// What can happen after an event.
#[derive(Clone, Debug)]
enum Step {
    Nothing,
    Poll(Index),
    /// The journal grows older by this many milliseconds.
    Wait(u64),
    /// A client moves to the other replica, and asks for this many more nodes than it holds.
    Move(Index, Option<usize>),
}

fn steps() -> impl Strategy<Value = Vec<Step>> {
    let step = prop_oneof![
        6 => Just(Step::Nothing),
        8 => any::<Index>().prop_map(Step::Poll),
        1 => (0..5_000_u64).prop_map(Step::Wait),
        2 => (any::<Index>(), proptest::option::of(0..4_usize)).prop_map(|(who, more)| Step::Move(who, more)),
    ];
    vec(step, 1..40)
}

pub fn windows() -> impl Strategy<Value = Window> {
    prop_oneof![1 => Just(Window::All), 4 => (0..6_usize).prop_map(Window::Newest)]
}

/// The client must hold all of a fresh snapshot from its floor on, and know if there is more.
pub fn assert_current(client: &Client, fold: &mut Fold, selection: Selection) {
    let floor = client.last.cursor.split('.').nth(2).unwrap();
    let floor = u64::from_str_radix(floor, 16).unwrap();
    let is_earlier =
        |node: &Value| node["target"] == "chat" && node["anchorSeq"].as_u64().unwrap() < floor;
    let all = Client::open(fold, selection, Window::All).nodes();
    let (earlier, wanted): (Vec<_>, Vec<_>) = all.into_iter().partition(is_earlier);
    assert_eq!(client.nodes(), wanted);
    assert_eq!(client.has_earlier, !earlier.is_empty());
}

proptest! {
    #![proptest_config(config(165))]

    #[test]
    fn any_split_of_replay_and_live_gives_the_same_view(
        log in logs(),
        selection in selections(),
        split: Index,
    ) {
        let (replay, live) = log.split_at(split.index(log.len() + 1));
        let mut fold = fold_of(replay);
        let mut client = Client::open(&mut fold, selection, Window::All);
        for event in live {
            push(&mut fold, event);
            client.poll(&mut fold);
        }
        let mut replayed = fold_of(&log);
        prop_assert_eq!(view(&fold, everything()), view(&replayed, everything()));
        prop_assert_eq!(client.nodes(), Client::open(&mut replayed, selection, Window::All).nodes());
    }

    #[test]
    fn any_rhythm_of_polls_moves_and_paging_adds_up_to_a_fresh_snapshot(
        log in logs(),
        selection in selections(),
        windows in vec(windows(), 1..4),
        joined_at: Index,
        steps in steps(),
    ) {
        let (replay, live) = log.split_at(joined_at.index(log.len() + 1));
        let mut replicas = [fold_of(replay), fold_of(replay)];
        let mut reference = fold_of(replay);
        let open = |window: &Window| (Client::open(&mut replicas[0], selection, *window), 0);
        let mut clients: Vec<_> = windows.iter().map(open).collect();
        let mut now = 0;
        for (event, step) in live.iter().zip(steps.iter().cycle()) {
            replicas.iter_mut().chain([&mut reference]).for_each(|fold| push(fold, event));
            match step {
                Step::Nothing => {}
                Step::Wait(millis) => {
                    now += millis;
                    replicas.iter_mut().for_each(|fold| fold.tidy(now));
                }
                Step::Poll(who) => {
                    let (client, replica) = who.get_mut(&mut clients);
                    client.poll(&mut replicas[*replica]);
                    assert_current(client, &mut reference, selection);
                }
                Step::Move(who, more) => {
                    let (client, replica) = who.get_mut(&mut clients);
                    *replica = 1 - *replica;
                    let wanted = more.map_or(0, |more| client.chat_len() + more);
                    let first = client.resume(&mut replicas[*replica], Window::Newest(wanted));
                    prop_assert_eq!(first, FrameKind::Patch);
                    prop_assert!(client.chat_len() >= wanted || !client.has_earlier);
                    assert_current(client, &mut reference, selection);
                }
            }
        }
        for (client, replica) in &mut clients {
            client.poll(&mut replicas[*replica]);
            assert_current(client, &mut reference, selection);
        }
    }

    #[test]
    fn a_shared_fold_equals_a_private_one(
        log in logs(),
        viewers in vec((selections(), windows(), 1..6_usize), 2..5),
    ) {
        let mut shared = empty_fold();
        let join = |(selection, window, period)| {
            let mut private = empty_fold();
            let alone = Client::open(&mut private, selection, window);
            (Client::open(&mut shared, selection, window), alone, private, period)
        };
        // Two of each, at different paces, so that they share a journal.
        let twins = viewers.into_iter().flat_map(|viewer| [viewer, (viewer.0, viewer.1, 2)]);
        let mut viewers: Vec<_> = twins.map(join).collect();
        for (index, event) in log.iter().enumerate() {
            push(&mut shared, event);
            for (together, alone, private, period) in &mut viewers {
                push(private, event);
                if index % *period == 0 {
                    together.poll(&mut shared);
                    alone.poll(private);
                    prop_assert_eq!(together.nodes(), alone.nodes());
                }
            }
        }
    }
}

proptest! {
    #![proptest_config(config(80))]

    #[test]
    fn viewers_who_lag_past_the_journal_catch_up_and_get_no_more_than_a_resume_would_send(
        log in logs(),
        selection in selections(),
        viewers in vec((windows(), 1..25_usize), 2..6),
        millis_per_event in prop_oneof![Just(400_u64), Just(4_000)],
    ) {
        let mut fold = empty_fold();
        let join = |(window, period)| (Client::open(&mut fold, selection, window), window, period);
        let mut viewers: Vec<_> = viewers.into_iter().map(join).collect();
        for (index, event) in log.iter().enumerate() {
            push(&mut fold, event);
            fold.urgency(selection, 0);
            fold.tidy((index as u64 + 1) * millis_per_event);
            for (client, window, period) in &mut viewers {
                if (index + 1) % *period == 0 || index + 1 == log.len() {
                    let resumed = Viewer::open(&mut fold, selection, *window, Some(&client.last.cursor));
                    let bytes = client.poll(&mut fold).map_or(0, |frame| frame.data.len());
                    assert_current(client, &mut fold, selection);
                    prop_assert!(millis_per_event < 3_000 || bytes <= resumed.1.data.len());
                }
            }
        }
    }
}
