//! Versions and switches, against a model of a conversation as a tree.

mod model;
mod script;

use std::collections::BTreeSet;

use fastrand::Rng;
use foldgate_projection::{Fold, FrameKind, HistoryFormat, Node, Selection, Target, Window};
use proptest::{collection::vec, prelude::*};
use serde_json::{Value, json};

use self::{
    model::{Item, Kind},
    script::{Script, VOCABULARIES, mark},
};
use crate::{
    config, selections,
    support::*,
    viewing::{assert_current, windows},
};

/// The numbers of the marks in a text, in the order in which each first comes.
fn marks(text: &str) -> Vec<usize> {
    let mut seen = BTreeSet::new();
    let numbers =
        text.split("~mark").skip(1).filter_map(|rest| rest.split_once('~')?.0.parse().ok());
    numbers.filter(|number| seen.insert(*number)).collect()
}

fn assert_only(items: &[Item], text: &str, place: &str) {
    if let Some(number) =
        marks(text).into_iter().find(|it| items.iter().all(|item| item.number != *it))
    {
        let at = text.find(&mark(number)).unwrap();
        let near = &text[text.floor_char_boundary(at.saturating_sub(200))..];
        panic!("{place} has {}: {near:.300}", mark(number));
    }
}

fn chat(fold: &Fold) -> Vec<Node> {
    fold.nodes(everything()).into_iter().filter(|node| node.target == Target::Chat).collect()
}

/// A word for each row, or for each mark in it.
fn words_of_fold(fold: &Fold) -> Vec<String> {
    let words = |node: Node| match &*node.kind {
        "turn" | "approval" => vec![node.kind.to_string()],
        "compaction" => Vec::new(),
        _ => {
            let rating = json!(node)["meta"]["rating"].as_u64();
            marks(&node.data.to_string())
                .iter()
                .map(|number| format!("{number} {rating:?}"))
                .collect()
        }
    };
    let mut words: Vec<_> = chat(fold).into_iter().flat_map(words).collect();
    // A vocabulary may give the reasoning a row of its own.
    words.dedup_by(|one, other| one == other && one.contains(' '));
    words
}

fn words_of_model(items: &[Item]) -> Vec<String> {
    let word = |item: &Item| match item.kind {
        Kind::Footer => Some("turn".into()),
        Kind::Approval { .. } => Some("approval".into()),
        Kind::Summary => None,
        _ => Some(format!("{} {:?}", item.number, item.rating)),
    };
    items.iter().filter_map(word).collect()
}

/// The fold has these rows, and each of its histories has their text, from the last summary on.
fn assert_shows(fold: &Fold, items: &[Item]) {
    assert_eq!(words_of_fold(fold), words_of_model(items));
    let approvals = items.iter().filter(|item| matches!(item.kind, Kind::Approval { .. }));
    for (node, item) in chat(fold).iter().filter(|node| node.kind == "approval").zip(approvals) {
        let is_cancelled = item.kind == Kind::Approval { is_cancelled: true };
        assert!(!is_cancelled || node.data["status"] == "cancelled", "{node:?}");
    }

    let heard = &items[items.iter().rposition(|item| item.kind == Kind::Summary).unwrap_or(0)..];
    let is_said = |item: &&Item| {
        item.is_answer() || matches!(item.kind, Kind::Prompt | Kind::Result | Kind::Summary)
    };
    let wanted: Vec<_> = heard.iter().filter(is_said).map(|item| item.number).collect();
    let mut model = fold.nodes(everything());
    // That target gets a reply when it is whole.
    model.retain(|node| node.target == Target::Model || node.data["status"] == "streaming");
    model.sort_by_key(|node| node.target != Target::Model);
    let histories = HistoryFormat::ALL.iter().map(|it| (it.to_string(), history(fold, it)));
    for (name, history) in histories.chain([("model".into(), json!(model))]) {
        let history = history.to_string();
        assert_only(heard, &history, &name);
        // Only some formats can carry another's reasoning.
        let mut said = marks(&history);
        said.retain(|number| wanted.contains(number));
        assert_eq!(said, wanted, "{name}");
    }
}

/// Each prompt lists the model's versions, and a version keeps the id that it first had.
fn assert_lists(fold: &Fold, script: &mut Script) {
    let prompts = chat(fold).into_iter().filter(|node| node.kind == "user");
    for (node, (fork, prompt)) in prompts.zip(script.tree.forks()) {
        let edits: Vec<_> = fork.prompts.iter().map(|it| it.name).collect();
        let answers = prompt.answers.iter().map(|it| it.name).collect();
        let lists = [("prompt", edits, fork.shown.unwrap()), ("answer", answers, prompt.shown)];
        let mut wanted = Value::Null;
        for (list, names, shown) in lists.into_iter().filter(|(_, names, _)| names.len() > 1) {
            let id = |(nth, name): (usize, &usize)| {
                let given = node.data["versions"][list]["ids"][nth].as_str().unwrap_or("none");
                script.ids.entry(*name).or_insert(given.into()).clone()
            };
            let ids: Vec<_> = names.iter().enumerate().map(id).collect();
            wanted[list] = json!({ "ids": ids, "shown": shown });
        }
        assert_eq!(node.data["versions"], wanted, "{}", node.key);
    }
    assert_eq!(script.ids.values().collect::<BTreeSet<_>>().len(), script.ids.len());
}

fn restored(fold: &Fold) -> Fold {
    empty_fold().restore(&fold.checkpoint().unwrap()).unwrap()
}

/// A vocabulary, or none for a mixture, and a seed for each action. It shrinks by dropping actions.
fn stories() -> impl Strategy<Value = (Option<usize>, Vec<u64>)> {
    let vocabulary =
        prop_oneof![3 => Just(None), 1 => Just(Some(1)), 4 => (0..VOCABULARIES).prop_map(Some)];
    (vocabulary.no_shrink(), vec(any::<u64>().no_shrink(), 1..28))
}

/// Shows the log if a check fails.
struct Told(Script);

impl Drop for Told {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("The log:\n{}\nEnd of the log.", self.0.log.join("\n"));
        }
    }
}

/// Calls `after` with each action's events, once the fold has them.
fn play(
    (vocabulary, seeds): &(Option<usize>, Vec<u64>),
    mut after: impl FnMut(&mut Fold, &Script, &[String]),
) {
    let (mut told, mut fold) = (Told(Script::new(*vocabulary)), empty_fold());
    let script = &mut told.0;
    for seed in seeds {
        let logged = script.log.len();
        script.act(*seed, &fold);
        push_all(&mut fold, &script.log[logged..]);
        assert_lists(&fold, script);
        after(&mut fold, script, &script.log[logged..]);
    }
    assert_eq!(fold.take_counts().panics, 0);
}

proptest! {
    #![proptest_config(config(120))]

    #[test]
    fn rows_lists_and_histories_are_those_of_the_tree(story in stories()) {
        play(&story, |fold, script, _| assert_shows(fold, &script.tree.shown()));
    }

    #[test]
    fn a_checkpoint_has_what_the_tree_keeps_and_no_more_and_goes_on_the_same(story in stories()) {
        let mut other = empty_fold();
        play(&story, |fold, script, events| {
            push_all(&mut other, events);
            other = restored(&other);
            assert_eq!(view(&other, everything()), view(fold, everything()));
            // Before the nodes and messages comes what a vocabulary remembers of its last responses.
            let checkpoint = String::from_utf8_lossy(&fold.checkpoint().unwrap()).into_owned();
            assert_only(&script.tree.kept(), checkpoint.split_once("assembler").unwrap().1, "the checkpoint");
        });
    }
}

/// What a copy has of these items: no `meta`, no summary, and no approval that waits.
fn assert_is_copy(events: &[String], mut items: Vec<Item>, is_whole: bool) {
    items.retain(|item| item.kind != Kind::Summary);
    items.iter_mut().for_each(|item| item.rating = None);
    assert_only(&items, &events.concat(), "a copy");
    let copy = fold_of(events);
    let nodes = chat(&copy);
    assert!(nodes.iter().all(|it| it.data["versions"].is_null() && it.data["status"] != "pending"));
    // A turn that is open, or is cut short, may be given a footer.
    let is_footer = |item: &Item| item.kind == Kind::Footer;
    if !is_whole && nodes.last().is_some_and(|it| it.kind == "turn") {
        items.pop_if(|item| is_footer(item));
        items.push(Item { number: 0, kind: Kind::Footer, ids: Vec::new(), turn: 0, rating: None });
    }
    assert_shows(&copy, &items);
}

proptest! {
    #![proptest_config(config(60))]

    #[test]
    fn a_copy_has_what_shows_up_to_its_last_message_and_nothing_else(story in stories(), seed: u64) {
        let mut rng = Rng::with_seed(seed);
        play(&story, |fold, script, _| {
            let mut items = script.tree.shown();
            let said = items.iter().filter(|it| it.is_answer() || it.kind == Kind::Prompt);
            let ids: Vec<_> = said.filter_map(|item| item.ids.first().cloned()).collect();
            let through = rng.choice(ids).filter(|_| rng.bool());
            if let Some(id) = &through {
                let last = items.iter().rposition(|item| item.is_of(id)).unwrap();
                // A turn in which nothing more was said keeps its other nodes.
                let rest = items[last + 1..].iter().take_while(|it| it.turn == items[last].turn);
                let rest: Vec<_> = rest.filter(|it| it.kind != Kind::Footer).collect();
                let is_whole = rest.iter().all(|it| it.kind == Kind::Extra);
                items.truncate(last + 1 + if is_whole { rest.len() } else { 0 });
            }
            if rng.u8(..3) == 0 {
                let events = restored(fold).into_copy(through.as_deref()).unwrap();
                assert_is_copy(&events, items, through.is_none() && !script.is_open());
            }
        });
    }

    #[test]
    fn settling_keeps_what_the_tree_does_and_changes_nothing_that_follows(story in stories(), seed: u64) {
        let (mut other, mut rng) = (empty_fold(), Rng::with_seed(seed));
        other.prepare_to_settle();
        play(&story, |fold, script, events| {
            push_all(&mut other, events);
            assert_eq!(other.unfinished().is_some(), script.is_open());
            if !script.is_open() && rng.u8(..3) == 0 {
                let events = other.settle().unwrap();
                assert_only(&script.tree.kept(), &events.concat(), "the settled log");
                other = empty_fold();
                other.prepare_to_settle();
                push_all(&mut other, events);
            }
            let rows = |fold| chat(fold).into_iter().map(|it| (it.kind, it.message_id, it.meta, it.data));
            assert_eq!(Vec::from_iter(rows(&other)), Vec::from_iter(rows(&*fold)));
            for format in HistoryFormat::ALL {
                assert_eq!(history(&other, format), history(fold, format));
            }
        });
    }
}

/// Polls or moves to another replica, as the dice say. All that it is sent shows.
fn follow(
    client: &mut Client,
    fold: &mut Fold,
    selection: Selection,
    shown: &[Item],
    rng: &mut Rng,
) {
    match rng.u8(..6) {
        0 | 1 => return,
        2 => {
            let window = Window::Newest(rng.usize(..client.chat_len() + 3));
            assert_eq!(client.resume(fold, window), FrameKind::Patch);
        }
        _ if client.poll(fold).is_none() => return assert_current(client, fold, selection),
        _ => {}
    }
    assert_only(shown, &client.last.data, "a frame");
    assert_current(client, fold, selection);
}

proptest! {
    #![proptest_config(config(60))]

    #[test]
    fn frames_add_up_and_have_nothing_that_is_set_aside(
        story in stories(),
        viewers in vec((selections(), windows()), 1..4),
        seed: u64,
    ) {
        let (mut rng, mut now, mut keys) = (Rng::with_seed(seed), 0, BTreeSet::new());
        let mut replica = empty_fold();
        let open = |(selection, window): &(_, _)| (Client::open(&mut replica, *selection, *window), *selection);
        let mut clients: Vec<_> = viewers.iter().map(open).collect();
        play(&story, |fold, script, events| {
            let shown = script.tree.shown();
            push_all(&mut replica, events);
            now += rng.choice([0, 0, 500, 4_000]).unwrap();
            replica.tidy(now);
            if rng.u8(..8) == 0 {
                replica = restored(&replica);
                for (client, _) in &mut clients {
                    client.resume(&mut replica, Window::Newest(1));
                    assert_only(&shown, &client.last.data, "a first frame");
                }
            }
            for (client, selection) in &mut clients {
                follow(client, &mut replica, *selection, &shown, &mut rng);
            }
            // The replica has had viewers and checkpoints, and the fold neither.
            let nodes = view(fold, everything());
            assert_eq!(view(&replica, everything()), nodes);
            keys.extend(nodes.iter().map(|node| node["key"].as_str().unwrap().to_owned()));
            let by_key: Vec<_> = keys.iter().filter_map(|key| replica.node(key, everything())).collect();
            assert_eq!(by_key.len(), nodes.len());
            assert_only(&shown, &json!(by_key).to_string(), "a node");
        });
    }
}
