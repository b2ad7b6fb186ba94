//! Random JSON Patches give what the library gives, and their frames add up.

use foldgate_projection::{Fold, Parts, Selection, Targets, Window};
use proptest::{collection::vec, prelude::*, sample::Index};
use serde_json::{Value, json};

use crate::{config, support::*};

const NAMES: [&str; 4] = ["a", "b", "0", "~/"];

fn values() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        Just(Value::Null),
        (0..3).prop_map(Value::from),
        (0..4_usize).prop_map(|length| "x".repeat(length).into()),
    ];
    leaf.prop_recursive(3, 30, 6, |inner| {
        let member = (proptest::sample::select(&NAMES[..]), inner.clone());
        prop_oneof![
            vec(inner, 0..8).prop_map(Value::from),
            vec(member, 0..4).prop_map(Value::from_iter)
        ]
    })
}

/// An operation whose paths are chosen once the document is known, so that most of them apply.
#[derive(Clone, Debug)]
struct Draft {
    op: &'static str,
    from: Index,
    path: Index,
    value: Value,
}

fn drafts() -> impl Strategy<Value = Draft> {
    let ops = proptest::sample::select(&["add", "remove", "replace", "move", "copy", "test"][..]);
    (ops, any::<Index>(), any::<Index>(), values()).prop_map(|(op, from, path, value)| Draft {
        op,
        from,
        path,
        value,
    })
}

/// The paths that `value` has and, with `vacant`, those that could be added to it.
fn paths(value: &Value, path: String, vacant: bool, found: &mut Vec<String>) {
    let member = |name: &str| format!("{path}/{}", name.replace('~', "~0").replace('/', "~1"));
    match value {
        Value::Array(items) => {
            for (index, item) in items.iter().enumerate() {
                paths(item, format!("{path}/{index}"), vacant, found);
            }
            found.extend(
                [member("-"), member(&items.len().to_string())].into_iter().filter(|_| vacant),
            );
        }
        Value::Object(members) => {
            members.iter().for_each(|(name, value)| paths(value, member(name), vacant, found));
            found.extend(NAMES.map(member).into_iter().filter(|_| vacant));
        }
        _ => {}
    }
    found.push(path);
}

/// Makes a patch of the drafts, and applies it to `document` with the library if it can.
fn finish(drafts: &[Draft], document: &mut Value) -> (Vec<Value>, bool) {
    let (mut patched, mut applies) = (document.clone(), true);
    let finish = |Draft { op, from, path, value }: &Draft| {
        let choose = |index: &Index, vacant| {
            let mut found = Vec::new();
            paths(&patched, String::new(), vacant, &mut found);
            index.get(&found).clone()
        };
        let path = choose(path, matches!(*op, "add" | "move" | "copy"));
        let held = patched.pointer(&path).filter(|_| *op == "test" && from.index(2) == 0);
        let op = json!({ "op": op, "from": choose(from, false), "path": path, "value": held.unwrap_or(value) });
        let parsed = serde_json::from_value(op.clone()).unwrap();
        applies &= json_patch::patch_unsafe(&mut patched, &[parsed]).is_ok();
        op
    };
    let patch = drafts.iter().map(finish).collect();
    if applies {
        *document = patched;
    }
    (patch, applies)
}

fn restored(fold: &Fold) -> Fold {
    empty_fold().restore(&fold.checkpoint().unwrap()).unwrap()
}

proptest! {
    #![proptest_config(config(300))]

    #[test]
    fn patches_of_every_operation_add_up(
        first in vec(values(), 1..5),
        changes in vec((vec(drafts(), 1..5), 0..40_u8), 1..25),
        periods in (1..4_usize, 2..9_usize),
    ) {
        let snapshots = |value: &Value| [
            json!({ "type": "STATE_SNAPSHOT", "snapshot": value }),
            json!({ "type": "ACTIVITY_SNAPSHOT", "messageId": "a", "activityType": "t", "content": value }),
        ];
        let (mut document, mut rejected) = (json!({ "a": first, "b": {} }), 0);
        let mut fold = fold_of(snapshots(&document).map(|event| event.to_string()));
        let mut unwatched = restored(&fold);
        let hiding = Selection::new(Targets::ALL, Parts::ALL);
        let mut clients = [(everything(), periods.0), (everything(), 5), (hiding, periods.1)]
            .map(|(selection, period)| (Client::open(&mut fold, selection, Window::All), selection, period));
        for (index, (drafts, twist)) in changes.iter().enumerate() {
            let (patch, applies) = finish(drafts, &mut document);
            rejected += u64::from(!applies);
            let name = if *twist == 0 { "renamed" } else { "t" };
            let mut events = vec![
                json!({ "type": "STATE_DELTA", "delta": patch }),
                json!({ "type": "ACTIVITY_DELTA", "messageId": "a", "activityType": name, "patch": patch }),
            ];
            match twist {
                1..4 => {
                    (document, rejected) = (json!({ "a": drafts[0].value, "b": document }), 0);
                    events.extend(snapshots(&document));
                }
                4 => events.push(json!("not an event")),
                5 => unwatched = restored(&unwatched),
                _ => {}
            }
            for fold in [&mut fold, &mut unwatched] {
                push_all(fold, events.iter().map(Value::to_string));
            }
            let nodes = view(&fold, everything());
            for node in nodes.iter().filter(|node| node["kind"] == "state" || node["kind"] == "custom") {
                prop_assert_eq!(&node["data"]["value"], &document);
                prop_assert_eq!(node["data"]["rejectedPatches"].as_u64().unwrap_or(0), rejected);
            }
            // As text, so that the order of members counts.
            prop_assert_eq!(json!(nodes).to_string(), json!(view(&unwatched, everything())).to_string());
            for (client, selection, period) in &mut clients {
                if index % *period == 0 || index + 1 == changes.len() {
                    client.poll(&mut fold);
                    prop_assert_eq!(client.nodes(), view(&fold, *selection));
                }
            }
        }
    }
}
