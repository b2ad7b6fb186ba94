//! Small logs, and exactly what a viewer gets. `UPDATE_EXPECT=1 cargo test` rewrites the answers.

mod acp;
mod acp_messages;
mod adk;
mod ag_ui;
mod ai_sdk;
mod anthropic;
mod anthropic_overlaps;
mod approvals;
mod bedrock;
mod beside;
mod charges;
mod chunks;
mod claim_keys;
mod claude_code;
mod deletes;
mod documents;
mod driving;
mod extensions;
mod gemini;
mod gemini_history;
mod history;
mod history_crossing;
mod history_edits;
mod history_repairs;
mod items;
mod kinds;
mod lanes;
mod langgraph;
mod langgraph_state;
mod lists;
mod message_facts;
mod numbers;
mod openai;
mod openai_agents;
mod openai_agents_history;
mod openai_overlaps;
mod outlines;
mod overlaps;
mod prompts;
mod release;
mod replies;
mod requests;
mod rewinds;
mod rough;
mod runs;
mod settled;
mod silence;
mod size;
#[path = "../support/mod.rs"]
mod support;
mod tags;
mod tools;
mod transcripts;
mod versions;
mod viewers;
mod vocabularies;
mod waiting_prompts;
mod window;
mod writers;

use std::{collections::HashMap, fmt::Write};

use expect_test::Expect;
use foldgate_projection::{Fold, Frame, Node, Parts, Selection, Window};
use serde_json::Value;
use support::{Client, empty_fold, everything, fold_of, push, push_written, view};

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

/// Checks the history in each of these formats, a message to a line. A checkpoint must keep it.
fn check_history(formats: &str, log: &str, expected: Expect) {
    check_history_of(&fold_of(lines(log)), formats, expected);
}

fn check_history_of(fold: &Fold, formats: &str, expected: Expect) {
    let (restored, mut written) =
        (empty_fold().restore(&fold.checkpoint().unwrap()).unwrap(), String::new());
    for format in formats.split(',') {
        let history = support::history(fold, format);
        assert_eq!(support::history(&restored, format), history);
        writeln!(
            written,
            "{format}{}",
            if history["incomplete"] == true { ", incomplete" } else { "" }
        )
        .unwrap();
        history["messages"]
            .as_array()
            .unwrap()
            .iter()
            .for_each(|message| writeln!(written, "  {message}").unwrap());
    }
    expected.assert_eq(&written);
}

fn rows(fold: &Fold) -> String {
    let nodes = fold.nodes(targets("chat"));
    let rows = nodes.iter().filter(|node| node.kind != "turn");
    rows.map(|node| format!("{} {}\n", node.kind, node.data)).collect()
}

/// Checks the chat in brief, with the run's state, at each `---` and at the end of the log. A live
/// viewer must hold the same, and so must a fold that goes through a checkpoint at each.
fn check_story(log: &str, expected: Expect) {
    let (mut fold, mut restored, mut stories) = (empty_fold(), empty_fold(), String::new());
    let mut client = Client::open(&mut fold, everything(), Window::All);
    for part in log.split("---") {
        for event in lines(part) {
            push(&mut fold, event);
            push(&mut restored, event);
            client.poll(&mut fold);
        }
        restored = empty_fold().restore(&restored.checkpoint().unwrap()).unwrap();
        assert_eq!(client.nodes(), view(&fold, everything()));
        assert_eq!(client.nodes(), view(&restored, everything()));
        writeln!(stories, "{}", story(&fold)).unwrap();
    }
    expected.assert_eq(&stories);
}

/// Each line is a writer's name and its next event. Checks the story at each `---` and at the end,
/// through a checkpoint after every entry, and gives the fold.
fn check_writers(log: &str, expected: Expect) -> Fold {
    let (mut fold, mut counts, mut stories) = (empty_fold(), HashMap::new(), String::new());
    let mut live = empty_fold();
    let mut client = Client::open(&mut live, everything(), Window::All);
    for part in log.split("---") {
        for (writer, event) in lines(part).map(|line| line.split_once(' ').unwrap()) {
            let index = counts.entry(writer).and_modify(|index| *index += 1).or_insert(0);
            push_written(&mut fold, writer, *index, event);
            fold = empty_fold().restore(&fold.checkpoint().unwrap()).unwrap();
            push_written(&mut live, writer, *index, event);
            client.poll(&mut live);
        }
        assert_eq!(client.nodes(), view(&fold, everything()));
        stories += &(story(&fold) + "\n");
    }
    expected.assert_eq(&stories);
    fold
}

fn story(fold: &Fold) -> String {
    let brief = |node: &Node| {
        let field = |name: &str| node.data[name].as_str().unwrap_or_default();
        match &*node.kind {
            "user" => format!("> {}", field("text")),
            "assistant" => {
                let block = |block: &Value| match block["text"].as_str() {
                    Some(text) if block["type"] == "reasoning" => format!("({text})"),
                    text => text.map_or_else(|| block.to_string(), Into::into),
                };
                let blocks: Vec<_> =
                    node.data["blocks"].as_array().unwrap().iter().map(block).collect();
                format!("{} {}", blocks.join(" "), field("status").replace("complete", ""))
                    .trim_end()
                    .into()
            }
            "tool" => format!("{}({}) {}", field("name"), field("arguments"), field("status")),
            "approval" => format!("{}? {}", node.id, field("status")),
            "turn" => format!("[{}]", field("reason")),
            "notice" => format!("! {}", field("text")),
            "custom" => format!("{}={}", field("name"), node.data["value"]),
            kind => kind.into(),
        }
    };
    let in_lane = |node: &Node| match &node.location.lane {
        Some(lane) => format!("{lane}: {}", brief(node)),
        None => brief(node),
    };
    let rows: Vec<_> = fold.nodes(targets("chat")).iter().map(in_lane).collect();
    let run = data_of(fold, "run");
    format!("{}: {}", run["state"].as_str().unwrap_or("no run"), rows.join(" | ")).trim_end().into()
}

/// The first text of each message in the model's history.
fn history(fold: &Fold) -> Vec<String> {
    let text = |node: Node| node.data["content"][0]["text"].as_str().unwrap().into();
    fold.nodes(targets("model")).into_iter().map(text).collect()
}

/// The `data` of the last node of a kind, or null.
fn data_of(fold: &Fold, kind: &str) -> Value {
    let last = fold.nodes(everything()).into_iter().rfind(|node| node.kind == kind);
    last.map(|node| node.data).unwrap_or_default()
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
