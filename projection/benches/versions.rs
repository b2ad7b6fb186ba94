//! What a switch costs in a long chat, beside the same switch in a short one.
//! A time is the median of a round's switches, and the least of several alternating rounds.

use std::{env, hint::black_box, time::Instant};

use foldgate_projection::{
    Entry, Fold, Limits, Origin, Parts, Registry, Selection, Targets, Viewer, Window,
};
use serde_json::{Value, json};

const TURNS: [usize; 2] = [20, 2_000];
const ROUNDS: usize = 25;
const SWITCHES: usize = 200;

#[derive(Clone, Copy)]
enum Audience {
    Nobody,
    /// It stays through all the switches.
    Staying(Selection, Window),
    /// It opens before each switch to the shorter version, so earlier rows must fill its window.
    Refilled(Selection, Window),
}

fn main() {
    // `cargo test --all-targets` runs benchmarks too, with no flag and no optimisation.
    if env::args().any(|argument| argument == "--bench") {
        report();
    }
}

fn report() {
    let (usual, all) = (Selection::default(), Selection::new(Targets::ALL, Parts::NONE));
    let audiences = [
        ("None", Audience::Nobody),
        ("The whole chat", Audience::Staying(usual, Window::All)),
        ("The newest 50", Audience::Staying(usual, Window::Newest(50))),
        ("The newest 50, filled again", Audience::Refilled(usual, Window::Newest(50))),
        ("The whole chat, and every target", Audience::Staying(all, Window::All)),
    ];
    println!("| Viewer | {} turns | {} turns | Ratio |\n|---|---|---|---|", TURNS[0], TURNS[1]);
    for (name, audience) in audiences {
        let (mut chats, mut least) = (TURNS.map(Chat::new), [f64::MAX; 2]);
        for _ in 0..ROUNDS {
            for (chat, least) in chats.iter_mut().zip(&mut least) {
                *least = least.min(chat.round(audience));
            }
        }
        let [short, long] = least;
        println!("| {name} | {short:.1} µs | {long:.1} µs | {:.2}x |", long / short);
    }
}

struct Chat {
    fold: Fold,
    /// The events that show the last prompt's shorter answer, and its longer one.
    switches: [String; 2],
    now: u64,
}

impl Chat {
    /// Every prompt has been answered twice, so the versions grow with the chat.
    fn new(turns: usize) -> Self {
        let mut fold = Fold::new("bench", Registry::built_in(), Limits::default());
        for turn in 0..turns {
            let prompt = json!({ "id": format!("u{turn}"), "content": "What is in this file?" });
            let mut events = vec![json!({ "type": "user/message", "data": prompt })];
            events.extend(answer(&format!("a{turn}"), 1));
            events.push(json!({ "type": "chat/rewind", "data": { "from": format!("a{turn}") } }));
            events.extend(answer(&format!("b{turn}"), 3));
            events.iter().for_each(|event| push(&mut fold, &event.to_string()));
        }
        let prompt = fold.node(&format!("user:u{}", turns - 1), Selection::default()).unwrap();
        let ids = &prompt.data["versions"]["answer"]["ids"];
        let switch = |nth| json!({ "type": "chat/switch", "data": { "version": ids[nth] } });
        Self { fold, switches: [0_usize, 1].map(|nth| switch(nth).to_string()), now: 0 }
    }

    /// The microseconds of a switch to the shorter answer or, if its viewer stays, the mean of that and
    /// the switch back. Each ends when the viewer has its frame.
    fn round(&mut self, audience: Audience) -> f64 {
        let (mut viewer, mut times) = (None, Vec::new());
        for _ in 0..SWITCHES / 2 {
            viewer = match (audience, viewer) {
                (Audience::Staying(selection, window), None)
                | (Audience::Refilled(selection, window), _) => {
                    Some(Viewer::open(&mut self.fold, selection, window, None).0)
                }
                (_, viewer) => viewer,
            };
            let [there, back] = [0, 1].map(|nth| self.switch(nth, viewer.as_mut()));
            let is_refilled = matches!(audience, Audience::Refilled(..));
            times.push(if is_refilled { there } else { f64::midpoint(there, back) });
        }
        times.sort_by(f64::total_cmp);
        times[times.len() / 2]
    }

    fn switch(&mut self, nth: usize, viewer: Option<&mut Viewer>) -> f64 {
        self.now += 100;
        let start = Instant::now();
        self.fold.tidy(self.now);
        push(&mut self.fold, &self.switches[nth]);
        black_box(viewer.map(|viewer| viewer.poll(&mut self.fold).unwrap()));
        start.elapsed().as_secs_f64() * 1e6
    }
}

/// Each step has some text and a call.
fn answer(id: &str, steps: usize) -> Vec<Value> {
    let mut events = vec![json!({ "type": "start", "messageId": id })];
    for step in 0..steps {
        let call = format!("{id}-{step}");
        events.extend([
            json!({ "type": "start-step" }),
            json!({ "type": "text-delta", "id": "0", "delta": "word ".repeat(160) }),
            json!({ "type": "tool-input-available", "toolCallId": call, "toolName": "read", "input": { "path": "src/main.rs" } }),
            json!({ "type": "tool-output-available", "toolCallId": call, "output": "fn main() {}" }),
        ]);
    }
    events.push(json!({ "type": "finish" }));
    events
}

fn push(fold: &mut Fold, event: &str) {
    assert_eq!(fold.push(Entry::new(Origin::Line(1), Some(event.as_bytes()))), None);
}
