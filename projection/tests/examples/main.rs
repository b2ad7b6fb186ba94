//! Small logs, and exactly what a viewer gets. `UPDATE_EXPECT=1 cargo test` rewrites the answers.

mod ag_ui;
mod ai_sdk;
mod extensions;
mod kinds;
mod release;
mod rough;
mod size;
#[path = "../support/mod.rs"]
mod support;
mod tools;
mod viewers;
mod window;

use std::fmt::Write;

use expect_test::Expect;
use foldgate_projection::{Fold, Frame, Parts, Selection, Window};
use serde_json::Value;
use support::{Client, empty_fold, fold_of, push, view};

fn targets(list: &str) -> Selection {
    Selection::new(list.parse().unwrap(), Parts::NONE)
}

fn lines(log: &str) -> impl Iterator<Item = &str> {
    log.lines().map(str::trim).filter(|line| !line.is_empty())
}

/// Checks the chat's operations, each after the number of the line that caused it.
fn check(log: &str, expected: Expect) {
    check_in(empty_fold(), targets("chat"), log, expected);
}

fn check_targets(list: &str, log: &str, expected: Expect) {
    check_in(empty_fold(), targets(list), log, expected);
}

fn check_in(mut fold: Fold, selection: Selection, log: &str, expected: Expect) {
    let mut client = Client::open(&mut fold, selection, Window::All);
    let mut sent = String::new();
    for (number, event) in (1..).zip(lines(log)) {
        push(&mut fold, event);
        for op in client.poll(&mut fold).iter().flat_map(ops) {
            writeln!(sent, "{number} {op}").unwrap();
        }
    }
    expected.assert_eq(&sent);
    assert_eq!(client.nodes(), view(&fold, selection));
}

/// Checks the chat at the end of the log, without the turns' footers.
fn check_rows(log: &str, expected: Expect) {
    expected.assert_eq(&rows(&fold_of(lines(log))));
}

fn rows(fold: &Fold) -> String {
    let nodes = fold.nodes(targets("chat"));
    let rows = nodes.iter().filter(|node| node.kind != "turn");
    rows.map(|node| format!("{} {}\n", node.kind, node.data)).collect()
}

fn ops(frame: &Frame) -> Vec<String> {
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let describe = |op: &Value| match &*text(&op["op"]) {
        "put" => {
            let node = &op["node"];
            let label = node.get("label").map(|label| format!(" labelled {label}"));
            let agent = node["location"].get("subagent").map(|agent| format!(" by {agent}"));
            let notes: String = label.into_iter().chain(agent).collect();
            format!("put {}{notes} {}", text(&node["key"]), node["data"])
        }
        "remove" => format!("remove {}", text(&op["key"])),
        name => {
            let value = op.get("text").unwrap_or(&op["value"]);
            format!("{name} {} {} {value}", text(&op["key"]), text(&op["path"]))
        }
    };
    let patch: Value = serde_json::from_str(&frame.data).unwrap();
    patch["ops"].as_array().unwrap().iter().map(describe).collect()
}

fn prompt(text: impl ToString) -> String {
    let text = text.to_string();
    serde_json::json!({ "type": "user/message", "data": { "id": text, "content": text } })
        .to_string()
}
