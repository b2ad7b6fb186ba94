//! A connection with many watches, and what each of them holds.

use std::collections::BTreeMap;

use reqwest::RequestBuilder;
use serde_json::{Value, json};

use super::{Frame, Gateway, Stream, View};

pub struct Watches {
    pub views: BTreeMap<String, View>,
    pub frames: Vec<Frame>,
    pub stream: Stream,
}

impl Gateway {
    pub fn watching(&self, watches: &Value) -> RequestBuilder {
        self.client.post(self.url("/v1/stream")).json(&json!({ "watch": watches }))
    }
}

impl Watches {
    pub async fn open(request: RequestBuilder) -> Self {
        let stream = Stream::open(request, View::default()).await;
        Self { views: BTreeMap::new(), frames: Vec::new(), stream }
    }

    /// Applies the next frame to its watch, or gives `None` if the connection has ended.
    pub async fn next(&mut self) -> Option<Frame> {
        let frame = self.stream.receive().await?;
        if let Some(tag) = frame.data["tag"].as_str() {
            self.views.entry(tag.into()).or_default().apply(&frame);
        }
        self.frames.push(frame.clone());
        Some(frame)
    }

    /// Applies frames until the watch has had one, and its view is as wanted.
    pub async fn until(&mut self, tag: &str, wanted: impl Fn(&View) -> bool) {
        while !self.views.get(tag).is_some_and(&wanted) {
            self.next().await.expect("the connection ended");
        }
    }

    /// The data of the watch's `end`, once that has come.
    pub async fn end_of(&mut self, tag: &str) -> Value {
        loop {
            match self.frames.iter().find(|frame| frame.event == "end" && frame.data["tag"] == tag)
            {
                Some(end) => return end.data.clone(),
                None => _ = self.next().await.expect("the connection ended"),
            }
        }
    }
}
