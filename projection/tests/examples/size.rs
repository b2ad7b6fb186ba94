//! Large values are cut to previews, and bytes follow the change.

use foldgate_projection::Window;
use serde_json::{Value, json};

use crate::{ops, support::*, targets};

const PREVIEW: usize = 16 << 10;

#[test]
fn a_huge_result_and_many_images_open_as_previews_and_are_whole_by_key() {
    let result = json!({ "type": "tool-output-available", "toolCallId": "c1", "output": "€".repeat(7_000_000) });
    let url = "data:image/png;base64,".to_owned() + &"A".repeat(50_000);
    let image = json!({ "type": "file", "mediaType": "image/png", "url": url }).to_string();
    let mut fold = fold_of([result.to_string()]);
    push_all(&mut fold, vec![image; 76]);

    let client = Client::open(&mut fold, targets("chat"), Window::All);
    assert!(client.last.data.len() < 78 * (PREVIEW + 200));
    let [card, reply] = &client.nodes()[..] else { panic!("expected a card and a reply") };
    assert_eq!(card["truncated"], json!({ "/data/result/text": 21_000_000 }));
    assert_eq!(card["data"]["result"]["text"], "€".repeat(PREVIEW / 3));
    assert_eq!(reply["truncated"].as_object().unwrap().len(), 76);

    for node in [card, reply] {
        let whole = json!(fold.node(node["key"].as_str().unwrap(), targets("chat")));
        assert_eq!(whole.get("truncated"), None);
        for (pointer, size) in node["truncated"].as_object().unwrap() {
            assert_eq!(*size, whole.pointer(pointer).unwrap().as_str().unwrap().len());
        }
    }
    assert_eq!(fold.node(card["key"].as_str().unwrap(), targets("status")), None);
}

#[test]
fn past_the_preview_only_the_size_of_arguments_changes() {
    let delta = |text: &str| {
        json!({ "type": "TOOL_CALL_ARGS", "toolCallId": "c1", "delta": text }).to_string()
    };
    let mut fold = fold_of([delta(&"x".repeat(PREVIEW - 1))]);
    let mut client = Client::open(&mut fold, targets("chat"), Window::All);
    let mut ops_for = |text| {
        push(&mut fold, delta(text));
        ops(&client.poll(&mut fold).unwrap())
    };
    assert_eq!(
        ops_for("yz"),
        [
            r#"append tool:c1 /data/arguments "y""#,
            r#"set tool:c1 /truncated {"/data/arguments":16385}"#
        ]
    );
    assert_eq!(ops_for("z"), [r#"set tool:c1 /truncated/~1data~1arguments 16386"#]);
}

#[test]
fn messages_and_custom_values_are_never_cut() {
    let long = "x".repeat(2 * PREVIEW);
    let events = [
        json!({ "type": "user/message", "data": { "content": long } }),
        json!({ "type": "text-delta", "id": "0", "delta": long }),
        json!({ "type": "CUSTOM", "name": "n", "value": long }),
        json!({ "type": "STATE_SNAPSHOT", "snapshot": long }),
    ];
    let mut fold = fold_of(events.iter().map(Value::to_string));
    let client = Client::open(&mut fold, targets("chat,state"), Window::All);
    assert_eq!(client.last.data.matches(&long).count(), 4);
}

#[test]
fn bytes_grow_linearly_with_text_reasoning_and_arguments() {
    for name in ["TEXT_MESSAGE_CHUNK", "REASONING_MESSAGE_CHUNK", "TOOL_CALL_CHUNK"] {
        let token = json!({ "type": name, "messageId": "m", "toolCallId": "c", "delta": "word " })
            .to_string();
        let bytes_per_token = |tokens: usize| {
            let mut fold = empty_fold();
            let mut client = Client::open(&mut fold, targets("chat"), Window::All);
            let frame = |_| {
                push_all(&mut fold, [&token; 20]);
                client.poll(&mut fold).unwrap().data.len()
            };
            (0..tokens / 20).map(frame).sum::<usize>() / tokens
        };
        let [short, medium, long] = [1_000, 10_000, 100_000].map(bytes_per_token);
        assert!(short < 12 && medium <= short && long <= short, "{name}: {short} {medium} {long}");
    }
}

#[test]
fn a_patch_cannot_blow_the_state_up() {
    let copies: Vec<_> =
        (0..40).map(|n| json!({ "op": "copy", "from": "", "path": format!("/{n}") })).collect();
    let events = [
        json!({ "type": "STATE_SNAPSHOT", "snapshot": { "text": "x".repeat(100_000) } }),
        json!({ "type": "STATE_DELTA", "delta": copies }),
    ];
    let state = fold_of(events.iter().map(Value::to_string)).nodes(targets("state")).remove(0).data;
    assert_eq!(
        (state["value"].as_object().unwrap().len(), &state["rejectedPatches"]),
        (1, &json!(1))
    );
}
