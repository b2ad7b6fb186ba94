//! Keeps `clients/vectors/` current. `UPDATE_EXPECT=1 cargo test` rewrites it.
//!
//! Each expected view is a fresh snapshot, never the result of applying the frames, so a client
//! that passes agrees with the server and not with another client.

use foldgate_projection::{
    Entry, Fold, Frame, FrameKind, Limits, Origin, Parts, Reason, Registry, Selection, Viewer,
    Window,
};
use serde_json::{Value, json};

/// One client's connection to a log, with every frame that it is sent.
struct Recording {
    log: Vec<String>,
    fold: Fold,
    selection: Selection,
    viewer: Option<Viewer>,
    cursor: Option<String>,
    /// How many of the oldest nodes lie below the viewer's floor.
    left_out: usize,
    steps: Vec<String>,
}

impl Recording {
    fn of(targets: &str) -> Self {
        Self {
            log: Vec::new(),
            fold: Fold::new("vector", Registry::built_in(), Limits::default()),
            selection: Selection::new(targets.parse().unwrap(), Parts::NONE),
            viewer: None,
            cursor: None,
            left_out: 0,
            steps: Vec::new(),
        }
    }

    /// Connects, or resumes from the last cursor, with all but the `left_out` oldest nodes.
    fn connect(&mut self, left_out: usize) -> &mut Self {
        self.left_out = left_out;
        let window = self.window();
        let (viewer, frame) =
            Viewer::open(&mut self.fold, self.selection, window, self.cursor.as_deref());
        self.viewer = Some(viewer);
        self.record(frame)
    }

    fn disconnect(&mut self) -> &mut Self {
        self.viewer = None;
        self
    }

    /// Logs each line of `events`, with a frame for each that changes the view.
    fn write(&mut self, events: &str) -> &mut Self {
        for event in events.trim().lines() {
            self.log.push(event.trim().to_owned());
            push(&mut self.fold, self.log.len(), event.trim());
            self.poll();
        }
        self
    }

    fn give_up_on_gaps(&mut self) -> &mut Self {
        self.fold.skip_holes(u64::MAX);
        self.poll()
    }

    fn repair(&mut self) -> &mut Self {
        self.fold = self.fold.refold().expect("an event came late");
        for (index, event) in self.log.iter().enumerate() {
            push(&mut self.fold, index + 1, event);
        }
        let frame = self.viewer.as_mut().unwrap().rejoin(&mut self.fold, Reason::GapRepaired);
        self.record(frame)
    }

    fn poll(&mut self) -> &mut Self {
        match self.viewer.as_mut().and_then(|viewer| viewer.poll(&mut self.fold)) {
            Some(frame) => self.record(frame),
            None => self,
        }
    }

    fn window(&self) -> Window {
        match self.left_out {
            0 => Window::All,
            left_out => Window::Newest(self.fold.nodes(self.selection).len() - left_out),
        }
    }

    fn record(&mut self, frame: Frame) -> &mut Self {
        let window = self.window();
        let (_, fresh) = Viewer::open(&mut self.fold, self.selection, window, None);
        let fresh: Value = serde_json::from_str(&fresh.data).unwrap();
        let view = json!({ "position": fresh["position"], "hasEarlier": fresh["hasEarlier"], "nodes": fresh["nodes"] });
        let event = if frame.kind == FrameKind::Patch { "patch" } else { "snapshot" };
        // A cursor is opaque to a client, and real ones would change with every definition.
        let cursor = format!("cursor-{}", self.steps.len());
        let sse = format!("event: {event}\nid: {cursor}\ndata: {}\n\n", frame.data);
        self.steps.push(json!({ "sse": sse, "cursor": cursor, "view": view }).to_string());
        self.cursor = Some(frame.cursor);
        self
    }

    fn check(&self, name: &str) {
        let path = format!("{}/../clients/vectors/{name}.jsonl", env!("CARGO_MANIFEST_DIR"));
        expect_test::expect_file![path].assert_eq(&(self.steps.join("\n") + "\n"));
    }
}

fn push(fold: &mut Fold, line: usize, event: &str) {
    assert_eq!(fold.push(Entry::new(Origin::Line(line as u64), Some(event.as_bytes()))), None);
}

const PROMPT: &str = r#"
    {"type":"turn/start","data":{"turn":1}}
    {"type":"step/start","data":{"turn":1,"step":1}}
    {"type":"user/message","data":{"id":"u1","content":"Say hello"}}"#;

fn text_delta(text: &str) -> String {
    let chunk = json!({ "type": "text-delta", "index": 1, "text": text });
    json!({ "type": "assistant/chunk", "data": { "chunk": chunk } }).to_string()
}

#[test]
fn streaming() {
    Recording::of("chat,status")
        .connect(0)
        .write(PROMPT)
        .write(r#"{"type":"assistant/chunk","data":{"chunk":{"type":"reasoning-delta","index":0,"text":"Be brief."}}}"#)
        .write(&text_delta("Hel"))
        .write(&text_delta("lo"))
        .write(r#"
            {"type":"assistant/message","data":{"message":{"content":[{"type":"reasoning","text":"Be brief."},{"type":"text","text":"Hello"}]}}}
            {"type":"turn/end","data":{"turn":1,"reason":{"kind":"completed"}}}"#)
        .check("streaming");
}

#[test]
fn tool() {
    Recording::of("chat,status")
        .write(PROMPT)
        .connect(0)
        .write(r#"
            {"type":"assistant/chunk","data":{"chunk":{"type":"tool-call-delta","index":0,"id":"c1","name":"run","argumentsDelta":"{\"file\":"}}}
            {"type":"assistant/chunk","data":{"chunk":{"type":"tool-call-delta","index":0,"id":"c1","argumentsDelta":"\"a.sh\"}"}}}
            {"type":"tool/call","data":{"callId":"c1","name":"run","arguments":"{\"file\":\"a.sh\"}"}}
            {"type":"approval/asked","data":{"id":"a1","callId":"c1","toolName":"run"}}
            {"type":"approval/decided","data":{"id":"a1","outcome":"allowed-once"}}
            {"type":"tool/code-dispatch-start","data":{"rootCallId":"c1","parentCallId":"c1","subCallId":"c2","name":"read","arguments":{}}}
            {"type":"tool/code-dispatch","data":{"rootCallId":"c1","parentCallId":"c1","subCallId":"c2","name":"read","arguments":{},"isError":false,"content":"echo ok"}}
            {"type":"tool/result","data":{"callId":"c1","content":"ok"}}"#)
        .check("tool");
}

#[test]
fn retry() {
    Recording::of("chat")
        .write(PROMPT)
        .connect(0)
        .write(&text_delta("Goodb"))
        .write(r#"{"type":"llm/retry","data":{"retryId":"r1","retry":1,"failure":{"message":"Overloaded"}}}"#)
        .write(&text_delta("Hello"))
        .check("retry");
}

#[test]
fn unicode() {
    Recording::of("chat")
        .write(PROMPT)
        .connect(0)
        .write(&text_delta("\u{feff}é"))
        .write(&text_delta("\u{301} 😀 \u{2028}\u{2029}\u{85}\0"))
        .write(&text_delta("\r\n\r\ndata: {}\n\nevent: end\n"))
        .check("unicode");
}

#[test]
fn pointers() {
    Recording::of("state")
        .connect(0)
        .write(r#"
            {"type":"STATE_SNAPSHOT","snapshot":{"a/b":1,"~1":1,"":1,"0":1,"list":[1],"__proto__":{"x":1}}}
            {"type":"STATE_DELTA","delta":[{"op":"replace","path":"/a~1b","value":2}]}
            {"type":"STATE_DELTA","delta":[{"op":"replace","path":"/~01","value":null}]}
            {"type":"STATE_DELTA","delta":[{"op":"replace","path":"/","value":2}]}
            {"type":"STATE_DELTA","delta":[{"op":"replace","path":"/0","value":2}]}
            {"type":"STATE_DELTA","delta":[{"op":"add","path":"/list/-","value":2}]}
            {"type":"STATE_DELTA","delta":[{"op":"add","path":"/__proto__/y","value":2}]}
            {"type":"STATE_DELTA","delta":[{"op":"remove","path":"/list"}]}"#)
        .check("pointers");
}

#[test]
fn paging() {
    let mut recording = Recording::of("chat");
    for number in 1..=3 {
        recording.write(
            &json!({ "type": "user/message", "data": { "content": format!("Prompt {number}") } })
                .to_string(),
        );
    }
    recording
        .write(PROMPT)
        .connect(3)
        .write(&text_delta("Hel"))
        .connect(1)
        .disconnect()
        .write(&text_delta("lo"))
        .connect(0)
        .connect(0)
        .check("paging");
}

#[test]
fn gap() {
    Recording::of("chat")
        .connect(0)
        .write(
            r#"
            {"type":"user/message","seq":0,"data":{"content":"One"}}
            {"type":"user/message","seq":2,"data":{"content":"Three"}}"#,
        )
        .give_up_on_gaps()
        .write(r#"{"type":"user/message","seq":1,"data":{"content":"Two"}}"#)
        .repair()
        .check("gap");
}
