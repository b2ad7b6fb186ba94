//! One thing that a viewer follows, and what it holds of it.

use std::{collections::BTreeSet, sync::Arc, time::Instant};

use anyhow::anyhow;
use fastrand::Rng;
use foldgate_projection::{Part, Parts, Selection, Targets};
use parking_lot::Mutex;
use serde_json::{Value, json};

use super::{
    filter::Filter,
    history::{History, judge_mid_stream},
    marks::{Mark, Marks, Reader, marks_in},
};
use crate::client::{Frame, View};

/// Judging costs a step for each node, and a wrong view stays wrong, so a sample is enough.
const JUDGE_ONE_PATCH_IN: u8 = 16;

pub enum Subject {
    Session { id: String, selection: Selection, cadence: u32 },
    List(Filter),
}

#[derive(Default)]
pub struct State {
    pub view: View,
    /// The least number of chat nodes or summaries that it is owed, or `None` for all.
    pub window: Option<usize>,
    /// Why it has no stream just now.
    pub absence: Option<String>,
    /// The first thing that was found wrong mid-stream.
    pub wrong: Option<String>,
    pub frames_judged: u64,
    pub resumes: u64,
    /// It has been told to read nothing for a time, so frames may be waiting for it.
    pub is_stalled: bool,
    /// Those of every frame since its last snapshot.
    pub marks_seen: BTreeSet<Mark>,
}

pub struct Watch {
    pub subject: Subject,
    pub state: Mutex<State>,
    /// `None` if it shows only part of a session's text, or none.
    history: Option<History>,
    marks: Marks,
    reader: Mutex<Reader>,
}

impl Watch {
    pub fn of_session(
        (session, history): (&str, &History),
        marks: &Marks,
        rng: &mut Rng,
    ) -> Arc<Self> {
        let usual = Selection::default();
        let selection = match rng.u8(..6) {
            0 => Selection::new(Targets::ALL, Parts::NONE),
            1 => Selection::new(usual.targets, [Part::ToolResults].into_iter().collect()),
            _ => usual,
        };
        let window = [None, None, Some(50), Some(5)][rng.usize(..4)];
        let cadence = [0, 33, 33, 200][rng.usize(..4)];
        let history = (selection.hide == Parts::NONE).then(|| history.clone());
        let subject = Subject::Session { id: session.into(), selection, cadence };
        Self::new(subject, window, history, marks)
    }

    pub fn of_list(marks: &Marks, rng: &mut Rng) -> Arc<Self> {
        let window = [None, Some(50), Some(3), Some(1)][rng.usize(..4)];
        Self::new(Subject::List(Filter::random(rng)), window, None, marks)
    }

    fn new(
        subject: Subject,
        window: Option<usize>,
        history: Option<History>,
        marks: &Marks,
    ) -> Arc<Self> {
        let absence = Some("it has not connected yet".into());
        let state = Mutex::new(State { window, absence, ..State::default() });
        let (now, is_list) = (Instant::now(), matches!(subject, Subject::List(_)));
        let reader = Mutex::new(Reader { asked: now, settled: now, is_list });
        Arc::new(Self { subject, state, history, marks: marks.clone(), reader })
    }

    /// It has been found right at rest, and so has no more excuse for text that is erased by now.
    pub fn settle(&self) {
        if !self.state.lock().is_stalled {
            self.reader.lock().settled = Instant::now();
        }
    }

    pub fn is_of(&self, session: &str) -> bool {
        matches!(&self.subject, Subject::Session { id, .. } if id == session)
    }

    /// The path and query of a stream of its own, and the cursor to resume that with.
    pub fn request_alone(&self, rng: &mut Rng) -> (String, Option<String>) {
        let (window, cursor) = self.resumption(rng);
        let path = match &self.subject {
            Subject::Session { id, selection: Selection { targets, hide, .. }, cadence } => {
                let window = window.map_or("all".into(), |window| window.to_string());
                let query = format!("targets={targets}&hide={hide}&cadence={cadence}");
                format!("/v1/sessions/{id}/stream?{query}&window={window}")
            }
            Subject::List(filter) => format!("/v1/summaries/stream?{}", filter.query(window)),
        };
        (path, cursor)
    }

    /// Its item in the request for a multiplexed stream.
    pub fn request_among_others(&self, tag: &str, rng: &mut Rng) -> Value {
        let names = |list: String| json!(list.split_terminator(',').collect::<Vec<_>>());
        let mut item = match &self.subject {
            Subject::Session { id, selection, cadence } => json!({
                "session": id,
                "targets": names(selection.targets.to_string()),
                "hide": names(selection.hide.to_string()),
                "cadence": cadence,
            }),
            Subject::List(filter) => filter.item(rng),
        };
        let (window, cursor) = self.resumption(rng);
        item["tag"] = tag.into();
        item["window"] = window.map_or("all".into(), Value::from);
        if let Some(cursor) = cursor {
            item["cursor"] = cursor.into();
        }
        item
    }

    /// The window to ask for, and the cursor. Now and then it pages back as it reconnects.
    fn resumption(&self, rng: &mut Rng) -> (Option<usize>, Option<String>) {
        self.reader.lock().asked = Instant::now();
        let state = self.state.lock();
        let earlier = if rng.u8(..4) == 0 { state.view.nodes().len() } else { 0 };
        (state.window.map(|window| window + earlier), state.view.cursor.clone())
    }

    pub fn receive(&self, frame: Frame, rng: &mut Rng) {
        let state = &mut *self.state.lock();
        let is_first = state.absence.take().is_some();
        let is_snapshot = frame.event.as_deref() == Some("snapshot");
        state.resumes += u64::from(is_first && !is_snapshot);
        let mut shown = marks_in(frame.data.as_deref().unwrap_or_default());
        let mut verdict = state.view.apply(frame);
        if is_snapshot {
            state.marks_seen.clear();
        } else if is_first && self.marks.erased(&state.marks_seen).is_some() {
            // A patch that resumes a view also vouches for all that it leaves in place.
            shown.extend(marks_in(&json!(state.view.nodes()).to_string()));
        }
        if let Some(text) = self.marks.forbidden(&shown, *self.reader.lock()) {
            verdict = Err(anyhow!("it shows {text}"));
        }
        state.marks_seen.append(&mut shown);
        // A list may lag, but a row that it holds must pass its filter.
        if let Subject::List(filter) = &self.subject
            && let Some(row) = state.view.nodes().into_iter().find(|row| !filter.admits(row))
        {
            verdict = Err(anyhow!("it holds a row that its filter leaves out: {row}"));
        }
        if let (Ok(()), Some(history)) = (&verdict, &self.history)
            && (is_first || is_snapshot || rng.u8(..JUDGE_ONE_PATCH_IN) == 0)
            && let Some(judged) = judge_mid_stream(&state.view, history)
        {
            state.frames_judged += 1;
            verdict = judged;
        }
        if let Err(error) = verdict {
            let frame = match (is_snapshot, is_first) {
                (true, _) => "a snapshot",
                (false, true) => "the patch that resumed it",
                (false, false) => "a patch",
            };
            state.wrong.get_or_insert(format!("after {frame}, {error:#}"));
        }
    }
}
