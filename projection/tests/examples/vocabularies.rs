//! A vocabulary written outside the crate.

use foldgate_projection::{
    Ending, Fault, Fold, Ledger, Limits, Question, Registry, Vocabulary,
    event::{RowId, TurnOutcome},
};
use serde::Deserialize;

use crate::{lines, story, support::*};

/// Its events have no `type`.
struct Terse;

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Event {
    Hear(String, String),
    Say(String),
    Use(String),
    Ask(String),
    Got(String),
    Stop(bool),
}

impl Vocabulary for Terse {
    type State = Option<RowId>;
    type Event<'a> = Event;

    fn name(&self) -> &str {
        "terse"
    }

    fn decode(&self, name: &str, json: &str) -> Result<Option<Event>, Fault> {
        assert_ne!(name, "boom", "as the event asked");
        Ok(name.is_empty().then(|| serde_json::from_str(json)).transpose()?)
    }

    fn translate(&self, reply: &mut Option<RowId>, event: &Event, ledger: &mut Ledger<'_>) {
        match event {
            Event::Hear(id, text) => ledger.prompt(Some(id), text, &[]),
            Event::Say(text) => {
                ledger.ensure_turn();
                let reply = reply.get_or_insert_with(|| ledger.start_reply(None));
                ledger.append_text(reply, &text.as_str().into());
            }
            Event::Use(id) => {
                ledger.start_call(id, "ls", None);
                ledger.dispatch_call(id);
            }
            Event::Ask(id) => {
                let mut question = Question::default();
                question.call_id = Some(id);
                ledger.ask("q1", question);
            }
            Event::Got(id) => ledger.finish_call(id, Ok("a.txt")),
            Event::Stop(calmly) => {
                assert!(calmly, "as the event asked");
                ledger.end_turn(Ending::new(TurnOutcome::Completed));
            }
        }
    }
}

fn registry() -> Registry {
    Registry::built_in().with_vocabulary(Terse)
}

fn terse_fold() -> Fold {
    Fold::new("s1", registry(), Limits::default())
}

#[test]
fn it_gets_the_ledgers_rules_and_checkpoints() {
    let mut fold = terse_fold();
    let mut story_after = |log| {
        for event in lines(log) {
            push(&mut fold, event);
            fold = terse_fold().restore(&fold.checkpoint().unwrap()).unwrap();
        }
        story(&fold)
    };
    let asked = r#"
        {"hear":["u1","List"]}
        {"say":"Look"}
        {"say":"ing"}
        {"use":"c1"}
        {"ask":"c1"}
        {"stop":true}
    "#;
    assert_eq!(
        story_after(asked),
        "waiting: > List | Looking | ls() awaiting-approval | q1? pending | [blocked]"
    );
    let resumed = r#"
        {"hear":["u1","List"]}
        {"got":"c1"}
        {"say":"One"}
        {"type":"run/end","data":{"reason":"aborted"}}
    "#;
    assert_eq!(
        story_after(resumed),
        "idle: > List | Looking | ls() completed | q1? approved | [blocked] | One interrupted | [aborted]"
    );
    assert_eq!(story_after(r#"{"hear":["u1","Edited"]}"#), "idle: > Edited");
}

#[test]
fn its_registry_knows_its_events_and_fits_no_other_checkpoint() {
    let (mut own, mut plain) =
        (terse_fold(), Fold::new("s1", Registry::built_in(), Limits::default()));
    [&mut own, &mut plain].into_iter().for_each(|fold| push_all(fold, [r#"{"say":"Hi"}"#]));
    assert_eq!((own.unclaimed(), plain.unclaimed()), (0, 1));
    assert!(plain.restore(&terse_fold().checkpoint().unwrap()).is_err());
}

#[test]
fn its_panic_costs_one_notice() {
    let mut fold = terse_fold();
    push_all(&mut fold, [r#"{"type":"boom"}"#, r#"{"say":"Hi"}"#, r#"{"stop":false}"#]);
    assert_eq!(
        story(&fold),
        "running: ! Skipped line 1: it made the terse definition fail. | Hi streaming | \
         ! Skipped line 3: it made the terse definition fail."
    );
}
