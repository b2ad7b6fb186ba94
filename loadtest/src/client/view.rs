//! The nodes that a client holds, and the four operations on them.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail};
use serde::Deserialize;
use serde_json::Value;

use super::Frame;
use crate::transcript::{ASSISTANT, TOOL, Turns, USER};

#[derive(Default)]
pub struct View {
    nodes: BTreeMap<String, Value>,
    pub position: usize,
    pub has_earlier: bool,
    pub cursor: Option<String>,
}

/// The data of a snapshot or of a patch.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Data {
    position: usize,
    has_earlier: Option<bool>,
    #[serde(default)]
    nodes: Vec<Value>,
    #[serde(default)]
    ops: Vec<Op>,
}

#[derive(Deserialize)]
#[serde(tag = "op", rename_all = "lowercase")]
enum Op {
    Put { node: Value },
    Remove { key: String },
    Set { key: String, path: String, value: Value },
    Append { key: String, path: String, text: String },
}

impl View {
    pub fn apply(&mut self, frame: Frame) -> Result<()> {
        let data: Data = serde_json::from_str(&frame.data.unwrap_or_default())?;
        if frame.event.as_deref() == Some("snapshot") {
            self.nodes.clear();
        }
        for op in data.nodes.into_iter().map(|node| Op::Put { node }).chain(data.ops) {
            self.perform(op)?;
        }
        self.position = data.position;
        self.has_earlier = data.has_earlier.unwrap_or(self.has_earlier);
        self.cursor = frame.id;
        Ok(())
    }

    fn perform(&mut self, op: Op) -> Result<()> {
        match op {
            Op::Put { node } => {
                let key = node["key"].as_str().context("a node has no key")?;
                self.nodes.insert(key.into(), node);
            }
            Op::Remove { key } => drop(self.nodes.remove(&key)),
            Op::Append { key, path, text } => match self.find(&key, &path)? {
                Value::String(held) => held.push_str(&text),
                _ => bail!("{path} of {key} is not a string"),
            },
            Op::Set { key, path, value } => {
                let (parent, name) = path.rsplit_once('/').context("a path is empty")?;
                match (self.find(&key, parent)?, name.parse::<usize>()) {
                    (Value::Object(fields), _) => {
                        fields.insert(name.replace("~1", "/").replace("~0", "~"), value);
                    }
                    (Value::Array(items), Ok(index)) if index < items.len() => items[index] = value,
                    (Value::Array(items), Ok(index)) if index == items.len() => items.push(value),
                    _ => bail!("{path} of {key} cannot be set"),
                }
            }
        }
        Ok(())
    }

    fn find(&mut self, key: &str, path: &str) -> Result<&mut Value> {
        let value = self.nodes.get_mut(key).and_then(|node| node.pointer_mut(path));
        value.with_context(|| format!("an operation names {path} of {key}, which is not held"))
    }

    /// The nodes in the order in which they are drawn.
    pub fn nodes(&self) -> Vec<&Value> {
        let mut nodes: Vec<_> = self.nodes.values().collect();
        // The sort is stable, and the map has put the keys in order.
        nodes.sort_by_cached_key(|node| node["anchorSeq"].as_u64());
        nodes
    }

    /// The text of the reply, in a session that has only one.
    pub fn only_reply(&self) -> &str {
        let reply = self.nodes.values().find(|node| node["kind"] == "assistant");
        reply.and_then(|node| node["data"]["blocks"][0]["text"].as_str()).unwrap_or_default()
    }
}

/// What the nodes say, in the form of [`Transcript::text`](crate::transcript::Transcript::text).
pub fn text_of<'a>(nodes: impl IntoIterator<Item = &'a Value>) -> String {
    let (mut text, mut turns) = (String::new(), Turns::default());
    for node in nodes {
        let data = &node["data"];
        let (heading, parts) = match node["kind"].as_str() {
            Some("user") => (USER, vec![&data["text"]]),
            Some("tool") => (TOOL, vec![&data["arguments"], &data["result"]["text"]]),
            Some("assistant") => {
                let blocks = data["blocks"].as_array().into_iter().flatten();
                (ASSISTANT, blocks.map(|block| &block["text"]).collect())
            }
            _ => continue,
        };
        let location = &node["location"];
        let turn = location["turn"].as_u64().filter(|_| heading != USER);
        text.extend([heading, &turns.label(turn, location["lane"].as_str())]);
        text.extend(parts.into_iter().filter_map(Value::as_str));
    }
    text
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn after(op: Value) -> Result<Value> {
        let node = json!({ "key": "k", "data": { "items": ["a"] } });
        let patch = json!({ "position": 1, "ops": [{ "op": "put", "node": node }, op] });
        let mut view = View::default();
        view.apply(Frame::default().event("patch").data(patch.to_string()))?;
        Ok(view.nodes().iter().map(|node| node["data"].clone()).collect())
    }

    fn set(path: &str) -> Value {
        json!({ "op": "set", "key": "k", "path": path, "value": "b" })
    }

    fn append(key: &str, path: &str) -> Value {
        json!({ "op": "append", "key": key, "path": path, "text": "b" })
    }

    #[test]
    fn operations_change_what_they_name() -> Result<()> {
        assert_eq!(after(set("/data/items/0"))?, json!([{ "items": ["b"] }]));
        assert_eq!(after(set("/data/items/1"))?, json!([{ "items": ["a", "b"] }]));
        assert_eq!(after(set("/data/x~1y"))?, json!([{ "items": ["a"], "x/y": "b" }]));
        assert_eq!(after(append("k", "/data/items/0"))?, json!([{ "items": ["ab"] }]));
        assert_eq!(after(json!({ "op": "remove", "key": "k" }))?, json!([]));
        Ok(())
    }

    #[test]
    fn an_operation_that_does_not_fit_the_view_is_an_error() {
        assert!(after(set("/data/items/2")).is_err());
        assert!(after(append("k", "/data/items")).is_err());
        assert!(after(append("other", "/data/items/0")).is_err());
    }
}
