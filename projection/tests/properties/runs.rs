//! Runs and lanes that are written at the same time, in any vocabularies and with the same ids.

use fastrand::Rng;
use foldgate_projection::{Fold, Window};
use proptest::{collection::vec, prelude::*};
use serde_json::{Value, json};

use crate::{
    config,
    logs::{Event, logs},
    support::*,
};

/// A writer's name, and one of its events.
type Written = (String, String);

pub fn claim(data: Value) -> String {
    json!({ "type": "run/claim", "data": data }).to_string()
}

pub fn end(data: Value) -> String {
    json!({ "type": "run/end", "data": data }).to_string()
}

/// Whether the event is only a run's own. Prompts, edits and stops are for the whole conversation.
fn is_own(event: &Event) -> bool {
    let is_for_all =
        ["chat/", "run/end", "deploy/", "command/", "parentUuid", "rewindBefore", "inbox"];
    let has_prompt =
        view(&fold_of([event]), everything()).iter().any(|node| node["kind"] == "user");
    !has_prompt && !is_for_all.iter().any(|mark| event.json.contains(mark))
}

/// Shuffles the writers' events together, and keeps each one's in order.
pub fn interleave(mut writers: Vec<Vec<Written>>, rng: &mut Rng) -> Vec<Written> {
    let mut turns: Vec<_> = (0..writers.len()).flat_map(|at| vec![at; writers[at].len()]).collect();
    rng.shuffle(&mut turns);
    writers.iter_mut().for_each(|events| events.reverse());
    turns.into_iter().filter_map(|at| writers[at].pop()).collect()
}

/// Folds the stream, and calls `after` with the fold after each entry.
pub fn fold_with(stream: &[Written], mut after: impl FnMut(&mut Fold)) -> Fold {
    let mut fold = empty_fold();
    for (nth, (writer, event)) in stream.iter().enumerate() {
        let index = stream[..nth].iter().filter(|(other, _)| other == writer).count();
        push_written(&mut fold, writer, index as u64, event);
        after(&mut fold);
    }
    fold
}

/// The chat's nodes under this name, without what numbers them among all the others.
fn rows_of(name: &str, stream: &[Written]) -> Vec<Value> {
    let nodes = view(&fold_with(stream, |_| {}), everything());
    let own = nodes.iter().filter(|it| it["target"] == "chat" && it["location"]["lane"] == name);
    let row = |node: &Value| {
        let place = &node["location"];
        json!([node["kind"], node["messageId"], place["step"], place["subagent"], node["data"]])
    };
    own.map(row).collect()
}

proptest! {
    #![proptest_config(config(48))]

    #[test]
    fn however_they_interleave_each_run_and_lane_has_the_rows_that_it_would_have_alone(
        logs in vec(logs(), 2..6),
        seed: u64,
    ) {
        let mut rng = Rng::with_seed(seed);
        let parents = [("main", json!({})), ("side", json!({ "beside": true }))];
        let mut stream: Vec<_> = parents.iter().map(|(it, data)| (it.to_string(), claim(data.clone()))).collect();
        let names: Vec<_> = (0..logs.len()).map(|nth| format!("w{nth}")).collect();
        let mut writers = Vec::new();
        for (name, log) in names.iter().zip(&logs) {
            let within = rng.choice([None, None, Some("main"), Some("side")]).flatten();
            stream.push((name.clone(), claim(json!({ "beside": true, "within": within, "name": name }))));
            // A run whose first word is a result or an answer is resuming some other.
            let first = json!({ "type": "assistant/message", "data": { "content": name } }).to_string();
            let events = log.iter().take(40).filter(|it| is_own(it)).map(|it| it.json.clone());
            let last = rng.choice([None, Some("completed"), Some("aborted"), Some("error")]).flatten();
            let last = last.map(|reason| end(json!({ "own": true, "reason": reason })));
            let events = [first].into_iter().chain(events).chain(last);
            writers.push(events.map(|event| (name.clone(), event)).collect());
        }
        stream.extend(interleave(writers, &mut rng));

        for name in &names {
            // Some ids come from positions, so the others' entries keep their places.
            let blank = |(writer, event): &Written| {
                let is_kept = writer == name || !names.contains(writer);
                (writer.clone(), if is_kept { event.clone() } else { r#"{"type":"other/event"}"#.into() })
            };
            let alone: Vec<_> = stream.iter().map(blank).collect();
            let (together, alone) = (rows_of(name, &stream), rows_of(name, &alone));
            prop_assert!(!alone.is_empty() || stream.iter().any(|it| it.1.contains("SNAPSHOT")));
            prop_assert_eq!(together, alone, "{} in {:#?}", name, stream);
        }
    }

    #[test]
    fn whatever_writers_claim_frames_add_up_and_a_stop_leaves_nothing_running(
        logs in vec(logs(), 2..6),
        seed: u64,
    ) {
        let mut rng = Rng::with_seed(seed);
        let mut writers = Vec::new();
        for (nth, log) in logs.iter().enumerate() {
            let other = format!("w{}", rng.usize(..logs.len()));
            let claims = [json!({}), json!({ "beside": true }), json!({ "within": other }), json!({ "within": "w0" })];
            let mut data = rng.choice(claims).unwrap();
            (data["key"], data["name"]) = (json!(rng.u8(..20).to_string()), json!(rng.choice(["a", "b", ""])));
            let mut events: Vec<_> = log.iter().take(30).map(|it| it.json.clone()).collect();
            let stop = end(json!({ "reason": "aborted", "writer": other }));
            events.insert(rng.usize(..=events.len()), rng.choice([stop, end(json!({ "own": true }))]).unwrap());
            events.insert(0, claim(data));
            writers.push(events.into_iter().map(|event| (format!("w{nth}"), event)).collect());
        }
        let mut stream = interleave(writers, &mut rng);
        stream.push(("stopper".into(), end(json!({ "reason": "aborted" }))));

        let mut client = None;
        let live = fold_with(&stream, |fold| {
            client.get_or_insert_with(|| Client::open(fold, everything(), Window::All)).poll(fold);
        });
        let restored = fold_with(&stream, |fold| {
            let checkpoint = fold.checkpoint().filter(|_| rng.u8(..8) == 0);
            checkpoint.into_iter().for_each(|it| *fold = empty_fold().restore(&it).unwrap());
        });
        let nodes = view(&live, everything());
        prop_assert_eq!(&view(&restored, everything()), &nodes);
        let mut fresh = fold_with(&stream, |_| {});
        prop_assert_eq!(client.unwrap().nodes(), Client::open(&mut fresh, everything(), Window::All).nodes());
        prop_assert_eq!(fresh.take_counts().panics, 0);
        let is_running = |node: &&Value| {
            let data = &node["data"];
            data["status"] == "streaming" || data["state"] == "running" || data["openTurns"][0].is_object()
        };
        let running: Vec<_> = nodes.iter().filter(|it| it["target"] != "state").filter(is_running).collect();
        prop_assert!(running.is_empty(), "{:?} in {:#?}", running, stream);
    }
}
