//! Edits remove what they should, and what they remove stays away.

use std::collections::BTreeSet;

use foldgate_projection::{Fold, HistoryFormat, Node, Target, Window};
use proptest::{collection::vec, prelude::*, sample::Index};
use serde_json::{Value, json};

use crate::{
    config,
    logs::{VOCABULARIES, log, logs},
    support::*,
};

fn keys(fold: &Fold) -> BTreeSet<String> {
    fold.nodes(everything()).into_iter().map(|node| node.key).collect()
}

/// Every list of versions that the chat shows.
fn lists(fold: &Fold) -> Vec<Value> {
    let prompts = fold.nodes(everything()).into_iter().filter(|node| node.kind == "user");
    let lists =
        prompts.flat_map(|node| ["prompt", "answer"].map(|it| node.data["versions"][it].clone()));
    lists.filter(Value::is_object).collect()
}

/// What a person does in a chat. An index picks one of the messages that the chat holds.
#[derive(Clone, Debug)]
enum Action {
    Send,
    /// Sends a prompt again under its id, with other text or the same.
    Resend(Index, bool),
    Rewind(Index),
    Delete(Index),
}

fn actions() -> impl Strategy<Value = Vec<(Action, u8)>> {
    let action = prop_oneof![
        4 => Just(Action::Send),
        2 => any::<(Index, bool)>().prop_map(|(which, edited)| Action::Resend(which, edited)),
        1 => any::<Index>().prop_map(Action::Rewind),
        1 => any::<Index>().prop_map(Action::Delete),
    ];
    vec((action, any::<u8>()), 1..12)
}

/// A chat as an application's own database has it, and the log that its backend writes.
#[derive(Default)]
struct Chat {
    /// Each message's id and text. A prompt's id starts with `u`.
    messages: Vec<(String, String)>,
    log: Vec<Value>,
}

impl Chat {
    fn act(&mut self, action: &Action, vocabulary: u8) {
        let number = self.log.len();
        let prompts: Vec<_> =
            (0..self.messages.len()).filter(|at| self.messages[*at].0.starts_with('u')).collect();
        match action {
            Action::Resend(which, edited) if !prompts.is_empty() => {
                let (id, text) = self.messages.split_off(*which.get(&prompts)).remove(0);
                self.exchange(
                    id,
                    if *edited { format!("Edit {number}") } else { text },
                    vocabulary,
                );
            }
            Action::Rewind(which) if !self.messages.is_empty() => {
                let (id, _) = self.messages.split_off(which.index(self.messages.len())).remove(0);
                self.log.push(json!({ "type": "chat/rewind", "data": { "from": id } }));
            }
            Action::Delete(which) if !self.messages.is_empty() => {
                let (id, _) = self.messages.remove(which.index(self.messages.len()));
                self.log.push(json!({ "type": "chat/delete", "data": { "id": id } }));
            }
            _ => self.exchange(format!("u{number}"), format!("Ask {number}"), vocabulary),
        }
    }

    /// A prompt, and an answer with a call in the middle of its text.
    fn exchange(&mut self, prompt: String, question: String, vocabulary: u8) {
        let id = format!("a{}", self.log.len());
        self.log
            .push(json!({ "type": "user/message", "data": { "id": prompt, "content": question } }));
        self.messages.extend([(prompt, question), (id.clone(), format!("{id}<call>!"))]);
        let events = match vocabulary % 3 {
            0 => json!([
                { "type": "start", "messageId": id },
                { "type": "text-delta", "id": "0", "delta": id },
                { "type": "tool-input-available", "toolCallId": "c", "toolName": "ls" },
                { "type": "tool-output-available", "toolCallId": "c" },
                { "type": "text-delta", "id": "0", "delta": "!" },
                { "type": "finish" },
            ]),
            1 => json!([
                { "type": "RUN_STARTED" },
                { "type": "TEXT_MESSAGE_CHUNK", "messageId": id, "delta": id },
                { "type": "TOOL_CALL_CHUNK", "toolCallId": "c", "toolCallName": "ls", "parentMessageId": id },
                { "type": "TOOL_CALL_RESULT", "toolCallId": "c" },
                { "type": "TEXT_MESSAGE_CHUNK", "messageId": id, "delta": "!" },
                { "type": "RUN_FINISHED" },
            ]),
            _ => json!([
                { "type": "turn/start" },
                { "type": "assistant/message", "data": { "id": id, "content": [{ "type": "text", "text": id }, { "type": "tool-call", "id": "c" }] } },
                { "type": "tool/result", "data": { "callId": "c" } },
                { "type": "assistant/message", "data": { "id": id, "content": "!" } },
                { "type": "turn/end" },
            ]),
        };
        self.log.extend(events.as_array().unwrap().iter().cloned());
    }
}

/// The chat's rows joined into messages, and the count of its footers.
fn messages_of(fold: &Fold) -> (Vec<(String, String)>, usize) {
    let chat = fold.nodes(everything()).into_iter().filter(|node| node.target == Target::Chat);
    let (footers, rows): (Vec<_>, Vec<_>) = chat.partition(|node| node.kind == "turn");
    let text = |row: &Node| {
        row.data["text"]
            .as_str()
            .or(row.data["blocks"][0]["text"].as_str())
            .unwrap_or("<call>")
            .to_owned()
    };
    let messages = rows.chunk_by(|one, next| one.message_id == next.message_id);
    (
        messages
            .map(|rows| (rows[0].message_id.clone().unwrap(), rows.iter().map(text).collect()))
            .collect(),
        footers.len(),
    )
}

proptest! {
    #![proptest_config(config(275))]

    #[test]
    fn the_view_has_the_messages_that_the_application_has(actions in actions()) {
        let (mut chat, mut fold) = (Chat::default(), empty_fold());
        for (action, vocabulary) in &actions {
            let logged = chat.log.len();
            chat.act(action, *vocabulary);
            push_all(&mut fold, chat.log[logged..].iter().map(Value::to_string));
            let answers = chat.messages.iter().filter(|(id, _)| id.starts_with('a')).count();
            prop_assert_eq!(messages_of(&fold), (chat.messages.clone(), answers));
        }
    }

    #[test]
    fn no_removed_row_returns_by_paging_or_by_its_key(log in logs(), window in 0..4_usize) {
        let mut fold = empty_fold();
        let mut live = Client::open(&mut fold, everything(), Window::Newest(window));
        let mut away = Client::open(&mut fold, everything(), Window::Newest(window));
        let mut removed = BTreeSet::new();
        for (index, event) in log.iter().enumerate() {
            let before = keys(&fold);
            push(&mut fold, event);
            live.poll(&mut fold);
            if event.json.contains("chat/") {
                removed.extend(before.difference(&keys(&fold)).cloned());
            }
            // Only these can bring a version back.
            if event.json.contains("chat/switch") || event.json.contains("parentUuid") {
                removed = &removed - &keys(&fold);
            }
            if index % 16 == 0 {
                live.resume(&mut fold, Window::Newest(window));
                away = Client::open(&mut fold, everything(), Window::Newest(window));
            }
        }
        let mut replica = empty_fold().restore(&fold.checkpoint().unwrap()).unwrap();
        for client in [&mut live, &mut away] {
            client.resume(&mut replica, Window::Newest(window));
            while client.has_earlier {
                client.resume(&mut replica, Window::Newest(client.chat_len() + 2));
            }
            prop_assert!(client.nodes().iter().all(|node| !removed.contains(node["key"].as_str().unwrap())));
            prop_assert_eq!(client.nodes(), Client::open(&mut fold, everything(), Window::All).nodes());
        }
        prop_assert!(removed.iter().all(|key| replica.node(key, everything()).is_none()));
    }

    #[test]
    fn a_switch_and_a_switch_back_change_nothing(log in logs(), which: Index) {
        let mut fold = fold_of(&log);
        let listed = lists(&fold);
        if listed.is_empty() {
            return Ok(());
        }
        let list = which.get(&listed);
        let (ids, shown) = (list["ids"].as_array().unwrap(), list["shown"].as_u64().unwrap() as usize);
        let other = &ids[(shown + 1) % ids.len()];
        // The first switch ends what is open, and may drop a version that has nothing of its own.
        let mut seen = Vec::new();
        for version in [other, &ids[shown], other, &ids[shown], other, &ids[shown]] {
            let is_listed = lists(&fold).iter().any(|list| list["ids"].as_array().unwrap().contains(version));
            push(&mut fold, json!({ "type": "chat/switch", "data": { "version": version } }).to_string());
            let is_shown = |list: &Value| list["ids"][list["shown"].as_u64().unwrap() as usize] == *version;
            let now = lists(&fold).into_iter().find(|list| list["ids"].as_array().unwrap().contains(version));
            prop_assert!(!is_listed || now.as_ref().is_none_or(is_shown));
            let mut nodes = fold.nodes(everything());
            nodes.retain(|node| matches!(node.target, Target::Chat | Target::Model | Target::Tools));
            let histories: Vec<_> = HistoryFormat::ALL.iter().map(|it| history(&fold, it)["messages"].take()).collect();
            seen.push((nodes, histories));
        }
        prop_assert_eq!(&seen[2], &seen[4]);
        prop_assert_eq!(&seen[1], &seen[3]);
        prop_assert_eq!(&seen[3], &seen[5]);
    }

    #[test]
    fn the_run_and_the_cards_agree_with_the_approvals(log in logs()) {
        let mut fold = empty_fold();
        for event in &log {
            push(&mut fold, event);
        }
        let nodes = fold.nodes(everything());
        let of_kind = |kind: &'static str| nodes.iter().filter(move |node| node.kind == kind);
        let pending: Vec<_> = of_kind("approval").filter(|node| node.data["status"] == "pending").collect();
        for listed in of_kind("run").flat_map(|run| run.data["pendingApprovals"].as_array().unwrap()) {
            prop_assert!(pending.iter().any(|node| listed["id"] == *node.id), "{listed} has no row");
        }
        for card in of_kind("tool").filter(|card| card.data["status"] == "awaiting-approval") {
            prop_assert!(pending.iter().any(|node| node.data["callId"] == *card.id), "{} waits for nobody", card.key);
        }
    }
}

#[test]
fn the_generated_rewinds_deletes_and_switches_remove_rows_in_each_vocabulary() {
    for scenes in VOCABULARIES {
        for name in ["chat/rewind", "chat/delete", "chat/switch"] {
            let removes = |seed: u64| {
                let mut fold = empty_fold();
                log(scenes, seed * 30..(seed + 1) * 30).iter().any(|event| {
                    let before = event.json.contains(name).then(|| keys(&fold));
                    push(&mut fold, event);
                    before.is_some_and(|before| !before.is_subset(&keys(&fold)))
                })
            };
            assert!((0..60).filter(|seed| removes(*seed)).nth(2).is_some(), "{name}");
        }
    }
}
