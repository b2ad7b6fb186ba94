//! What the test programs share: ways to fill a fold, and a strict client.

mod client;

pub use client::Client;
use foldgate_projection::{
    Entry, Fold, Limits, Origin, Parts, Plugin, Registry, Selection, Targets,
};
use serde_json::{Value, json};

/// Every target, with nothing hidden.
pub fn everything() -> Selection {
    Selection::new(Targets::ALL, Parts::NONE)
}

/// The built-in kinds and a `deploy` plugin.
pub fn registry() -> Registry {
    let rules = json!({
        "kind": "deploy",
        "id": "/data/deployId",
        "start": ["deploy/started"],
        "update": ["deploy/log", "deploy/finished"],
        "label": "/data/service",
        "set": { "service": "/data/service", "status": "/data/status" },
        "append": { "log": "/data/line" },
        "publication": "frame",
    });
    Registry::built_in().with(serde_json::from_value::<Plugin>(rules).unwrap()).unwrap()
}

pub fn empty_fold() -> Fold {
    Fold::new("s1", registry(), Limits::default())
}

pub fn fold_of(events: impl IntoIterator<Item: AsRef<[u8]>>) -> Fold {
    let mut fold = empty_fold();
    push_all(&mut fold, events);
    fold
}

pub fn push_all(fold: &mut Fold, events: impl IntoIterator<Item: AsRef<[u8]>>) {
    for event in events {
        push(fold, event);
    }
}

pub fn push(fold: &mut Fold, event: impl AsRef<[u8]>) {
    fold.push(Entry::new(Origin::Line(fold.position() + 1), Some(event.as_ref())));
}

/// Pushes an entry with a `seq` field. Its id follows from its number, wherever it comes.
pub fn push_numbered(fold: &mut Fold, seq: u64, event: impl AsRef<[u8]>) {
    let field = seq.to_string();
    let mut entry = Entry::new(Origin::Stream(seq, 0), Some(event.as_ref()));
    entry.seq = Some(field.as_bytes());
    fold.push(entry);
}

/// Pushes a writer's entry. Its id follows from its index, wherever it comes.
pub fn push_written(fold: &mut Fold, writer: &str, index: u64, event: impl AsRef<[u8]>) {
    let field = index.to_string();
    let mut entry = Entry::new(Origin::Stream(index, 0), Some(event.as_ref()));
    (entry.writer, entry.index) = (Some(writer.as_bytes()), Some(field.as_bytes()));
    fold.push(entry);
}

/// The selected nodes, uncut, as a client would read them.
pub fn view(fold: &Fold, selection: Selection) -> Vec<Value> {
    fold.nodes(selection).iter().map(|node| json!(node)).collect()
}

/// The history in the format with this name.
#[allow(dead_code, reason = "not every test program reads one")]
pub fn history(fold: &Fold, format: impl ToString) -> Value {
    serde_json::from_slice(&fold.history(format.to_string().parse().unwrap())).unwrap()
}
