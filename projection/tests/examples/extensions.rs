//! Plugins, and definitions written in Rust.

use expect_test::expect;
use foldgate_projection::{
    Change, Context, Definition, Fold, Lens, Limits, Match, Plugin, Publication, Registry, View,
    Window, event::Event,
};
use serde_json::{Value, json};

use crate::{check, check_in, prompt, support::*, targets};

/// Makes a node of each `probe/*` event, from what the event's name asks for.
struct Probe;

impl Definition for Probe {
    type State = Value;
    type Data = Value;

    fn kind(&self) -> &str {
        "probe"
    }

    fn matches<'e>(&self, event: &Event<'e>) -> Option<Match<'e>> {
        let names = ["probe/look", "probe/mark", "probe/quiet", "probe/panic", "probe/undrawable"];
        event.source_named(&names).map(|source| Match::Start(source.name()[6..].into()))
    }

    fn start(&self, event: &Event<'_>, context: &Context<'_>) -> Value {
        if event.source_named(&["probe/look"]).is_some() {
            let (turn, step) = (context.turn_data("probe"), context.step_data("probe"));
            json!({ "prompt": context.previous("user"), "turn": turn, "step": step })
        } else if event.source_named(&["probe/undrawable"]).is_some() {
            Value::Null
        } else {
            json!(event.position)
        }
    }

    fn update(&self, _: &mut Value, event: &Event<'_>, _: &Context<'_>) -> Change {
        assert!(event.source_named(&["probe/panic"]).is_none(), "as the event asked");
        Change::NONE
    }

    fn publication(&self, event: &Event<'_>) -> Publication {
        event.source_named(&["probe/quiet"]).map_or(Publication::Immediate, |_| Publication::None)
    }

    fn location_data(&self, state: &Value) -> Option<Value> {
        state.is_number().then(|| state.clone())
    }

    fn view(&self, state: &Value, _: &mut Lens) -> Option<View<Value>> {
        assert!(!state.is_null(), "as the event asked");
        Some(View::new(state.clone()))
    }
}

fn probed() -> Fold {
    Fold::new("s1", Registry::built_in().with(Probe).unwrap(), Limits::default())
}

#[test]
fn a_plugin_sets_and_appends_the_fields_that_an_event_has() {
    let log = r#"
        {"type":"deploy/started","data":{"deployId":7,"service":"api\nv2"}}
        {"type":"deploy/log","data":{"deployId":7,"line":"Building. "}}
        {"type":"deploy/log","data":{"deployId":7,"line":"Done."}}
        {"type":"deploy/log","data":{"deployId":7,"line":""}}
        {"type":"deploy/log","data":{"line":"No id"}}
        {"type":"deploy/finished","data":{"deployId":7,"status":"live"}}
        {"type":"deploy/log","data":{"deployId":8,"line":"No start"}}
        {"type":"deploy/started","data":{"deployId":8,"service":"web"}}
    "#;
    check(
        log,
        expect![[r#"
        1 put deploy:7 labelled "api v2" {"service":"api\nv2"}
        2 set deploy:7 /data/log "Building. "
        3 append deploy:7 /data/log "Done."
        6 set deploy:7 /data/status "live"
        7 put deploy:8 labelled "deploy" {"log":"No start"}
        8 set deploy:8 /data/service "web"
        8 set deploy:8 /label "web"
    "#]],
    );
}

#[test]
fn a_bad_plugin_is_refused_with_its_problem() {
    let problem = |changes: Value| {
        let mut rules = json!({ "kind": "k", "id": "/id", "start": ["a"] });
        rules.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
        match serde_json::from_value::<Plugin>(rules) {
            Ok(plugin) => Registry::built_in().with(plugin).err().unwrap().to_string() + "\n",
            Err(error) => error.to_string() + "\n",
        }
    };
    let changes = [
        json!({ "kind": "a b" }),
        json!({ "kind": "tool" }),
        json!({ "start": [] }),
        json!({ "id": "data.id" }),
        json!({ "set": { "x": "/x" }, "append": { "x": "/x" } }),
        json!({ "publication": "soon" }),
    ];
    expect![[r#"
        plugin "a b": `kind` must be made of letters, digits, `-`, `_` and `.`
        the kind "tool" is already defined
        plugin "k": `start` names no event type
        plugin "k": "data.id" is not a JSON Pointer, such as "/data/id"
        plugin "k": "x" is in both `set` and `append`
        unknown variant `soon`, expected one of `none`, `frame`, `immediate`
    "#]]
    .assert_eq(&changes.map(problem).concat());
}

#[test]
fn a_definition_reads_the_previous_node_and_what_was_published_on_its_turn_and_step() {
    let log = r#"
        {"type":"probe/mark"}
        {"type":"turn/start"}
        {"type":"user/message","data":{"id":"u1","content":"Hi"}}
        {"type":"step/start"}
        {"type":"probe/mark"}
        {"type":"step/start"}
        {"type":"probe/mark"}
        {"type":"probe/look"}
    "#;
    check_in(
        probed(),
        targets("chat"),
        log,
        expect![[r#"
        1 put probe:mark 0
        3 put user:u1 {"text":"Hi"}
        5 put probe:mark~n2 4
        7 put probe:mark~n3 6
        8 put probe:look {"prompt":{"text":"Hi"},"turn":[4,6],"step":[6]}
    "#]],
    );
}

#[test]
fn a_definition_that_panics_costs_one_notice() {
    let log = r#"
        {"type":"probe/panic"}
        {"type":"probe/undrawable"}
        {"type":"user/message","data":{"id":"u1","content":"Still here"}}
    "#;
    check_in(
        probed(),
        targets("chat"),
        log,
        expect![[r#"
        1 put probe:panic 0
        1 put notice:bad:0 {"code":"bad-event","text":"Skipped line 1: it made the probe definition fail.","count":1}
        2 put probe:undrawable {"code":"bad-event","text":"The probe definition failed to draw this node."}
        3 put user:u1 {"text":"Still here"}
    "#]],
    );
    let mut fold = probed();
    push(&mut fold, r#"{"type":"probe/panic"}"#);
    assert_eq!(fold.take_counts().panics, 1);
}

#[test]
fn the_most_urgent_change_since_a_revision_decides_the_publication() {
    let mut fold = probed();
    let _client = Client::open(&mut fold, targets("chat"), Window::All);
    let mut urgency_after = |event: &str, revision| {
        push(&mut fold, event);
        fold.urgency(targets("chat"), revision)
    };
    let token = r#"{"type":"text-delta","id":"0","delta":"Hi"}"#;
    assert_eq!(urgency_after(r#"{"type":"heartbeat"}"#, 0), None);
    assert_eq!(urgency_after(r#"{"type":"probe/quiet"}"#, 0), Some(Publication::None));
    assert_eq!(urgency_after(token, 0), Some(Publication::Immediate), "a reply begins");
    assert_eq!(urgency_after(token, 3), Some(Publication::Frame));
    assert_eq!(urgency_after(&prompt("Stop"), 3), Some(Publication::Immediate));
    assert_eq!(urgency_after(r#"{"type":"session/title","data":{"title":"Hi"}}"#, 5), None);
}
