//! What a fold allocates and holds, as the allocator counts it.

#[path = "../benches/growths/mod.rs"]
mod growths;
#[allow(dead_code, reason = "the benchmarks use the rest")]
#[path = "../benches/logs/mod.rs"]
mod logs;
#[allow(dead_code, reason = "the other test programs use the rest")]
mod support;

use foldgate_projection::{
    Fold, Part, Selection, Target, Viewer, Window,
    driver::{ListViewer, Summary},
};
use serde_json::{Value, json};
use support::*;

fn allocated_by(work: impl FnOnce()) -> usize {
    allocation_counter::measure(work).bytes_total as usize
}

/// What `make` gives, and the bytes that this holds.
fn held_by<T>(make: impl FnOnce() -> T) -> (T, usize) {
    let mut made = None;
    let bytes = allocation_counter::measure(|| made = Some(make())).bytes_current;
    (made.unwrap(), bytes as usize)
}

fn lines(events: impl IntoIterator<Item = Value>) -> Vec<String> {
    events.into_iter().map(|event| event.to_string()).collect()
}

/// Up to 64 viewers of the chat and the state, each with a selection of its own.
fn viewers(fold: &mut Fold, count: usize) -> Vec<Viewer> {
    let open = |bits: usize| {
        let has = |bit: usize| bits >> bit & 1 == 1;
        let targets = [
            (Target::Chat, true),
            (Target::State, true),
            (Target::Status, !has(4)),
            (Target::Analytics, has(5)),
        ];
        let parts = [Part::Reasoning, Part::Context, Part::ToolArguments, Part::ToolResults];
        let selection = Selection::new(
            targets.into_iter().filter_map(|(target, is_in)| is_in.then_some(target)).collect(),
            (0..4).filter(|bit| has(*bit)).map(|bit| parts[bit]).collect(),
        );
        Viewer::open(fold, selection, Window::Newest(50), None).0
    };
    (0..count).map(open).collect()
}

fn play(fold: &mut Fold, viewers: &mut [Viewer], events: &[String]) {
    for burst in events.chunks(4) {
        push_all(fold, burst);
        viewers.iter_mut().for_each(|viewer| drop(viewer.poll(fold)));
    }
}

fn state(rows: usize) -> Value {
    let row =
        |id| json!({ "id": id, "name": format!("row {id}"), "tags": ["a", "b"], "done": false });
    let rows: Vec<_> = (0..rows).map(row).collect();
    json!({ "type": "STATE_SNAPSHOT", "snapshot": { "rows": rows, "small": { "a": 1 } } })
}

fn delta(op: Value) -> Value {
    json!({ "type": "STATE_DELTA", "delta": [op] })
}

#[test]
fn a_small_change_to_a_large_node_allocates_little_even_just_after_joining_or_a_quiet_spell() {
    let long = "word ".repeat(200_000);
    let token = |text: &str| json!({ "type": "text-delta", "id": "0", "delta": text });
    let line =
        |text: &str| json!({ "type": "deploy/log", "data": { "deployId": "d", "line": text } });
    let arguments =
        |text: &str| json!({ "type": "TOOL_CALL_CHUNK", "toolCallId": "c", "delta": text });
    let patches = vec![
        delta(json!({ "op": "replace", "path": "/rows/7/done", "value": true })),
        delta(json!({ "op": "move", "from": "/small/a", "path": "/small/b" })),
        delta(json!({ "op": "move", "from": "/rows/3", "path": "/rows/4" })),
        delta(json!({ "op": "remove", "path": "/rows/9/tags/0" })),
        delta(json!({ "op": "copy", "from": "/rows/1", "path": "/small/c" })),
        delta(json!({ "op": "test", "path": "/rows", "value": [] })),
    ];
    // A text's second piece makes room for more, whether or not anybody watches.
    let cases = [
        (vec![state(2_000)], patches),
        (vec![token(&long), token(".")], vec![token("more"); 2]),
        (vec![line(&long), line(".")], vec![line("more"); 2]),
        (vec![arguments(&long), arguments(".")], vec![arguments("more"); 2]),
    ];
    for ((start, changes), count) in cases.iter().flat_map(|case| [(case, 1), (case, 64)]) {
        let mut fold = fold_of(lines(start.clone()));
        let mut viewers = viewers(&mut fold, count);
        for (minute, change) in (0..).zip(changes) {
            fold.tidy(minute * 60_000);
            let change = [change.to_string()];
            let bytes = allocated_by(|| play(&mut fold, &mut viewers, &change));
            assert!(bytes < 12_000 + count * 5_000, "{bytes} bytes for {count} of {change:?}");
        }
    }
}

#[test]
fn allocation_grows_in_proportion_to_the_changes_to_a_node_and_their_frames_add_up() {
    for (name, log) in growths::GROWTHS {
        for count in [0, 1] {
            let [short, long] = [200, 2_000].map(|changes| {
                let (events, mut fold) = (lines(log(changes)), empty_fold());
                let mut viewers = viewers(&mut fold, count);
                let bytes = allocated_by(|| play(&mut fold, &mut viewers, &events));
                assert_eq!(fold.unclaimed(), 0, "{name}");
                bytes
            });
            assert!(long < 15 * short, "{name}, {count} viewers: {short} bytes, then {long}");
        }
        let mut fold = empty_fold();
        let mut client = Client::open(&mut fold, everything(), Window::All);
        for burst in lines(log(200)).chunks(3) {
            push_all(&mut fold, burst);
            client.poll(&mut fold);
        }
        assert!(
            client.nodes() == Client::open(&mut fold, everything(), Window::All).nodes(),
            "{name}"
        );
    }
}

#[test]
fn a_token_allocates_no_more_in_a_long_message_in_any_vocabulary() {
    for vocabulary in logs::VOCABULARIES {
        let [short, long] = [500, 5_000].map(|tokens_per_message| {
            let shape = logs::Shape { steps_per_turn: 1, tokens_per_message, ..logs::Shape::of(1) };
            let events: Vec<_> = logs::log(vocabulary, shape).lines().map(Into::into).collect();
            let mut fold = empty_fold();
            let mut viewers = viewers(&mut fold, 1);
            allocated_by(|| play(&mut fold, &mut viewers, &events)) / events.len()
        });
        assert!(long < short * 3 / 2, "{vocabulary:?}: {short} bytes a token, then {long}");
    }
}

#[test]
fn feeds_share_what_they_hold_of_a_document() {
    let events = lines([state(2_000)]);
    let [one, many] = [1, 16].map(|count| {
        let mut fold = empty_fold();
        let mut viewers = viewers(&mut fold, count);
        held_by(|| play(&mut fold, &mut viewers, &events)).1
    });
    // Each has its own frame, which is about as long as the event.
    assert!(many - one < 16 * (events[0].len() + 5_000), "{one} bytes, then {many}");
}

#[test]
fn the_estimate_is_near_the_heap_in_use() {
    let each = |count, event: &dyn Fn(usize) -> Value| lines((0..count).map(event));
    let card = |n: usize| json!({ "type": "tool-output-available", "toolCallId": n.to_string(), "output": "x".repeat(n % 5 * 1_000) });
    let removal = delta(json!({ "op": "remove", "path": "/rows/0" }));
    let mut cases = vec![
        ("a large state".to_owned(), lines([state(16_000)])),
        ("removals".into(), lines([vec![state(2_000)], vec![removal; 100]].concat())),
        (
            "numbers".into(),
            lines([json!({ "type": "STATE_SNAPSHOT", "snapshot": vec![[0; 5]; 20_000] })]),
        ),
        (
            "custom values".into(),
            each(
                5_000,
                &|n| json!({ "type": "CUSTOM", "name": "n", "value": { "n": n, "at": [1, 2] } }),
            ),
        ),
        (
            "prompts".into(),
            each(
                20_000,
                &|n| json!({ "type": "user/message", "data": { "id": n.to_string(), "content": "Hello there" } }),
            ),
        ),
        (
            "a long text".into(),
            each(
                3_000,
                &|_| json!({ "type": "text-delta", "id": "0", "delta": "word ".repeat(140) }),
            ),
        ),
        ("tool cards".into(), each(3_000, &card)),
        (
            "plugins".into(),
            each(
                10_000,
                &|n| json!({ "type": "deploy/log", "data": { "deployId": n % 2_000, "status": { "n": n }, "line": "x".repeat(80) } }),
            ),
        ),
    ];
    let message = |role: &str, id: String| json!({ "type": format!("{role}/message"), "data": { "id": id, "content": id } });
    let rewind = |id: String| json!({ "type": "chat/rewind", "data": { "from": id } });
    let rate = |id: String| json!({ "type": "message/update", "data": { "id": id, "meta": { "note": "x".repeat(4_000) } } });
    let regenerated = |n| {
        let [prompt, old, new] = ["u", "a", "b"].map(|it| format!("{it}{n}"));
        [
            message("user", prompt),
            message("assistant", old.clone()),
            rewind(old),
            message("assistant", new),
        ]
    };
    let rated = |n| {
        let mut events = Vec::from(regenerated(n));
        events.insert(2, rate(format!("a{n}")));
        events
    };
    let shared = (0..500).map(|n| message("assistant", format!("s{n}")));
    let ends = (0..99).flat_map(|n| regenerated(n).into_iter().skip(1).take(2));
    cases.extend([
        ("versions".into(), lines((0..1_000).flat_map(regenerated))),
        ("versions with meta".into(), lines((0..500).flat_map(rated))),
        (
            "versions of a long answer".into(),
            lines([message("user", "u".into())].into_iter().chain(shared).chain(ends)),
        ),
    ]);
    cases.extend(growths::GROWTHS.map(|(name, log)| (name.into(), lines(log(2_000)))));
    cases.extend(logs::VOCABULARIES.map(|vocabulary| {
        let shape = logs::Shape { tokens_per_message: 10, ..logs::Shape::of(10_000) };
        (format!("{vocabulary:?}"), logs::log(vocabulary, shape).lines().map(Into::into).collect())
    }));
    let mut misses = Vec::new();
    for (name, events) in &cases {
        let mut check = |how: &str, make: &dyn Fn() -> (Fold, Vec<Viewer>)| {
            let ((mut fold, _viewers), held) = held_by(make);
            let ratio = fold.measure() as f64 / held as f64;
            println!("{name}, {how}: {ratio:.2} of {held} bytes");
            if !(1.0 / 1.5..=1.5).contains(&ratio) {
                misses.push(format!("{name}, {how}: {ratio:.2}"));
            }
            fold.checkpoint().unwrap()
        };
        let folded = |count| {
            let mut fold = empty_fold();
            let mut viewers = viewers(&mut fold, count);
            for part in events.chunks(500) {
                play(&mut fold, &mut viewers, part);
                fold.measure();
            }
            (fold, viewers)
        };
        let checkpoint = check("unwatched", &|| folded(0));
        check("watched", &|| folded(3));
        check("restored", &|| (empty_fold().restore(&checkpoint).unwrap(), Vec::new()));
    }
    assert_eq!(misses, [""; 0]);
}

#[test]
fn a_frame_of_a_list_takes_memory_in_proportion_to_its_text_whatever_the_meta() {
    let mut summary = Summary::default();
    summary.tags.meta = Some(json!({ "a": vec![0; 2000] }).to_string().into());
    for is_snapshot in [true, false] {
        let (mut list, mut frame) = (ListViewer::default(), None);
        (0..100).for_each(|id| list.set(&id.to_string(), Some(summary.clone())));
        let render = || frame = if is_snapshot { Some(list.open(None)) } else { list.poll() };
        let peak = allocation_counter::measure(render).bytes_max as usize;
        let text = frame.unwrap().data.len();
        assert!(text > 400_000 && peak < 4 * text, "{peak} bytes for {text}");
    }
}
