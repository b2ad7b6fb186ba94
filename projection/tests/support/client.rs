//! A client written from the protocol alone. It panics on any operation that it cannot apply.

use std::collections::BTreeMap;

use foldgate_projection::{Fold, Frame, FrameKind, Selection, Viewer, Window};
use serde_json::Value;

pub struct Client {
    pub viewer: Viewer,
    /// The latest frame, whose cursor is the one to resume from.
    pub last: Frame,
    pub has_earlier: bool,
    selection: Selection,
    held: BTreeMap<String, Value>,
}

impl Client {
    pub fn open(fold: &mut Fold, selection: Selection, window: Window) -> Self {
        let (viewer, last) = Viewer::open(fold, selection, window, None);
        let mut client = Self {
            viewer,
            last: last.clone(),
            has_earlier: false,
            selection,
            held: BTreeMap::new(),
        };
        client.apply(last);
        client
    }

    /// Reconnects with the latest cursor, and says what kind of frame came first.
    pub fn resume(&mut self, fold: &mut Fold, window: Window) -> FrameKind {
        let (viewer, frame) = Viewer::open(fold, self.selection, window, Some(&self.last.cursor));
        self.viewer = viewer;
        self.apply(frame);
        self.last.kind
    }

    pub fn poll(&mut self, fold: &mut Fold) -> Option<Frame> {
        let frame = self.viewer.poll(fold)?;
        self.apply(frame.clone());
        Some(frame)
    }

    pub fn apply(&mut self, frame: Frame) {
        assert!(!frame.data.contains(['\n', '\r', '\u{2028}', '\u{2029}', '\u{85}']));
        assert!(!frame.cursor.is_empty());
        let data: Value = serde_json::from_str(&frame.data).unwrap();
        self.has_earlier = data["hasEarlier"].as_bool().unwrap_or(self.has_earlier);
        if frame.kind == FrameKind::Patch {
            data["ops"].as_array().unwrap().iter().for_each(|op| self.operate(op));
        } else {
            let nodes = data["nodes"].as_array().unwrap();
            self.held = nodes.iter().map(|node| (text(node, "key").into(), node.clone())).collect();
            assert_eq!(&self.nodes(), nodes, "a snapshot is sorted and has each key once");
        }
        self.last = frame;
    }

    pub fn nodes(&self) -> Vec<Value> {
        let mut nodes: Vec<_> = self.held.values().cloned().collect();
        nodes.sort_by_key(|node| node["anchorSeq"].as_u64().unwrap());
        nodes
    }

    pub fn chat_len(&self) -> usize {
        self.held.values().filter(|node| node["target"] == "chat").count()
    }

    fn operate(&mut self, op: &Value) {
        match text(op, "op") {
            "put" => _ = self.held.insert(text(&op["node"], "key").into(), op["node"].clone()),
            "remove" => _ = self.held.remove(text(op, "key")),
            "append" => match self.at(op, text(op, "path")) {
                Value::String(string) => string.push_str(text(op, "text")),
                _ => panic!("{op} appends to no string"),
            },
            "set" => {
                let (parent, token) = text(op, "path").rsplit_once('/').unwrap();
                let value = op.get("value").unwrap().clone();
                match self.at(op, parent) {
                    Value::Object(members) => {
                        members.insert(token.replace("~1", "/").replace("~0", "~"), value);
                    }
                    Value::Array(items) if token == items.len().to_string() => items.push(value),
                    Value::Array(items) => items[token.parse::<usize>().unwrap()] = value,
                    _ => panic!("{op} sets a member of a scalar"),
                }
            }
            _ => panic!("{op} is none of the four operations"),
        }
    }

    fn at(&mut self, op: &Value, pointer: &str) -> &mut Value {
        let node = self.held.get_mut(text(op, "key"));
        node.and_then(|node| node.pointer_mut(pointer))
            .unwrap_or_else(|| panic!("{op} names something that the client does not hold"))
    }
}

fn text<'v>(object: &'v Value, field: &str) -> &'v str {
    object[field].as_str().unwrap()
}
