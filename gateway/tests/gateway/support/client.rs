//! A strict client: it knows the four operations, and fails on any that does not apply.

use std::{
    collections::{BTreeMap, VecDeque},
    io::Write,
};

use flate2::write::GzDecoder;
use reqwest::{RequestBuilder, Response};
use serde_json::Value;

use super::PATIENCE;

#[derive(Clone, Debug)]
pub struct Frame {
    pub event: String,
    pub id: Option<String>,
    pub retry: Option<u64>,
    pub data: Value,
}

/// Takes the complete frames off the front of `bytes`.
pub fn parse_frames(bytes: &mut Vec<u8>) -> Vec<Frame> {
    let complete = bytes.windows(2).rposition(|pair| pair == b"\n\n").map_or(0, |at| at + 2);
    let text = String::from_utf8(bytes.drain(..complete).collect()).unwrap();
    let frame = |block: &str| {
        let field = |name: &str| {
            block.split('\n').find_map(|line| line.strip_prefix(name)?.strip_prefix(": "))
        };
        Frame {
            event: field("event").unwrap().into(),
            id: field("id").map(Into::into),
            retry: field("retry").map(|retry| retry.parse().unwrap()),
            data: serde_json::from_str(field("data").unwrap()).unwrap(),
        }
    };
    text.split_terminator("\n\n").map(frame).collect()
}

/// What a client holds.
#[derive(Clone, Debug, Default)]
pub struct View {
    pub nodes: BTreeMap<String, Value>,
    pub cursor: Option<String>,
    pub has_earlier: bool,
    pub position: u64,
}

impl View {
    /// From a snapshot, `/view` or `foldgate project`.
    pub fn of(json: &Value) -> Self {
        let keyed = |node: &Value| (node["key"].as_str().unwrap().into(), node.clone());
        Self {
            nodes: json["nodes"].as_array().unwrap().iter().map(keyed).collect(),
            cursor: json["cursor"].as_str().map(Into::into),
            has_earlier: json["hasEarlier"] == true,
            position: json["position"].as_u64().unwrap(),
        }
    }

    pub fn apply(&mut self, frame: &Frame) {
        match &*frame.event {
            "snapshot" => *self = Self::of(&frame.data),
            "patch" => {
                frame.data["ops"].as_array().unwrap().iter().for_each(|op| self.apply_op(op));
                self.has_earlier = frame.data["hasEarlier"].as_bool().unwrap_or(self.has_earlier);
                self.position = frame.data["position"].as_u64().unwrap();
            }
            _ => return assert_eq!(frame.id, None, "only snapshots and patches move the cursor"),
        }
        self.cursor = Some(frame.id.clone().unwrap());
    }

    fn apply_op(&mut self, op: &Value) {
        let text = |field: &str| op[field].as_str().unwrap();
        match text("op") {
            "put" => {
                _ = self
                    .nodes
                    .insert(op["node"]["key"].as_str().unwrap().into(), op["node"].clone())
            }
            "remove" => _ = self.nodes.remove(text("key")),
            "append" => match self
                .nodes
                .get_mut(text("key"))
                .and_then(|node| node.pointer_mut(text("path")))
            {
                Some(Value::String(string)) => string.push_str(text("text")),
                _ => panic!("nothing to append to: {op}"),
            },
            "set" => {
                let (parent, last) = text("path").rsplit_once('/').unwrap();
                match self.nodes.get_mut(text("key")).and_then(|node| node.pointer_mut(parent)) {
                    Some(Value::Array(items)) if last == items.len().to_string() => {
                        items.push(op["value"].clone())
                    }
                    Some(Value::Array(items)) => {
                        items[last.parse::<usize>().unwrap()] = op["value"].clone()
                    }
                    Some(Value::Object(members)) => {
                        _ = members
                            .insert(last.replace("~1", "/").replace("~0", "~"), op["value"].clone())
                    }
                    _ => panic!("nowhere to set: {op}"),
                }
            }
            _ => panic!("unknown operation: {op}"),
        }
    }

    /// Its nodes without `at`, to compare with those of a log whose entries have other ids.
    pub fn undated(&self) -> BTreeMap<String, Value> {
        let mut nodes = self.nodes.clone();
        nodes.values_mut().for_each(|node| _ = node.as_object_mut().unwrap().remove("at"));
        nodes
    }

    /// The `data` of each node of this kind, in order.
    pub fn data(&self, kind: &str) -> Vec<&Value> {
        let mut nodes: Vec<_> = self.nodes.values().filter(|node| node["kind"] == kind).collect();
        nodes.sort_by_key(|node| node["anchorSeq"].as_u64());
        nodes.into_iter().map(|node| &node["data"]).collect()
    }

    /// Everything that the assistant has written.
    pub fn text(&self) -> String {
        let blocks =
            self.data("assistant").into_iter().flat_map(|data| data["blocks"].as_array().unwrap());
        blocks.filter_map(|block| block["text"].as_str()).collect()
    }

    pub fn prompts(&self) -> Vec<&str> {
        self.data("user").into_iter().map(|data| data["text"].as_str().unwrap()).collect()
    }

    /// The sessions of a list, oldest first.
    pub fn ids(&self) -> Vec<&str> {
        let mut nodes: Vec<_> = self.nodes.values().collect();
        nodes.sort_by_key(|node| node["anchorSeq"].as_u64());
        nodes.into_iter().map(|node| node["id"].as_str().unwrap()).collect()
    }

    /// A session's summary in a list, or null.
    pub fn summary(&self, session: &str) -> &Value {
        self.nodes
            .values()
            .find(|node| node["id"] == session)
            .map_or(&Value::Null, |node| &node["data"])
    }

    pub fn notices(&self) -> Vec<&str> {
        self.data("notice").into_iter().map(|data| data["code"].as_str().unwrap()).collect()
    }
}

pub struct Stream {
    pub view: View,
    /// Every frame that has been applied.
    pub frames: Vec<Frame>,
    /// Every byte that has been received.
    pub bytes: Vec<u8>,
    /// `None` unless the response is in gzip.
    pub decoder: Option<GzDecoder<Vec<u8>>>,
    response: Response,
    unparsed: Vec<u8>,
    queue: VecDeque<Frame>,
}

impl Stream {
    /// Resumes from `view`'s cursor, if it has one.
    pub async fn open(mut request: RequestBuilder, view: View) -> Self {
        if let Some(cursor) = &view.cursor {
            request = request.header("last-event-id", cursor);
        }
        let response = request.send().await.unwrap();
        assert_eq!(response.status(), 200, "{:?}", response.text().await);
        Self {
            view,
            frames: Vec::new(),
            bytes: Vec::new(),
            decoder: response.headers().get("content-encoding").map(|_| GzDecoder::new(Vec::new())),
            response,
            unparsed: Vec::new(),
            queue: VecDeque::new(),
        }
    }

    /// The next frame, not applied, or `None` if the connection has ended.
    pub async fn receive(&mut self) -> Option<Frame> {
        while self.queue.is_empty() {
            let chunk = tokio::time::timeout(PATIENCE, self.response.chunk()).await;
            let chunk = chunk
                .unwrap_or_else(|_| panic!("no frame came after {:?}", self.frames.last()))
                .ok()??;
            self.bytes.extend(&chunk);
            let chunk = match &mut self.decoder {
                Some(decoder) => {
                    decoder.write_all(&chunk).and_then(|()| decoder.flush()).unwrap();
                    std::mem::take(decoder.get_mut()).into()
                }
                None => chunk,
            };
            self.unparsed.extend(&chunk);
            if chunk.contains(&b'\n') {
                self.queue.extend(parse_frames(&mut self.unparsed));
            }
        }
        self.queue.pop_front()
    }

    /// Applies the next frame, or gives `None` if the connection has ended.
    pub async fn try_next(&mut self) -> Option<Frame> {
        let frame = self.receive().await?;
        self.view.apply(&frame);
        self.frames.push(frame.clone());
        Some(frame)
    }

    pub async fn next(&mut self) -> Frame {
        self.try_next()
            .await
            .unwrap_or_else(|| panic!("the stream ended after {:?}", self.frames.last()))
    }

    /// Applies frames up to the first that `wanted` accepts, given it and the view after it.
    pub async fn until_frame(&mut self, wanted: impl Fn(&Frame, &View) -> bool) -> Frame {
        let deadline = tokio::time::Instant::now() + PATIENCE;
        loop {
            let frame = self.next().await;
            if wanted(&frame, &self.view) {
                return frame;
            }
            assert!(
                tokio::time::Instant::now() < deadline,
                "gave up waiting, with {:.2000}",
                format!("{:?}", self.view)
            );
        }
    }

    pub async fn next_of(&mut self, event: &str) -> Frame {
        self.until_frame(|frame, _| frame.event == event).await
    }

    /// Applies frames until the view is as wanted.
    pub async fn until(&mut self, wanted: impl Fn(&View) -> bool) {
        if self.frames.is_empty() || !wanted(&self.view) {
            self.until_frame(|_, view| wanted(view)).await;
        }
    }

    pub async fn until_text(&mut self, text: &str) {
        self.until(|view| view.text() == text).await;
    }

    /// The reason of each snapshot so far.
    pub fn snapshots(&self) -> Vec<&str> {
        let snapshots = self.frames.iter().filter(|frame| frame.event == "snapshot");
        snapshots.map(|frame| frame.data["reason"].as_str().unwrap()).collect()
    }
}
