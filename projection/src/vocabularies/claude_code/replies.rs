//! What the model writes: `assistant` lines, and the stream events that may come ahead of them.

use serde_json::Value;

use super::{
    plans::Plans,
    state::{Latest, State},
    wire::Line,
};
use crate::{
    event::{TurnOutcome, WorkStatus},
    json_text,
    ledger::{Ending, Ledger},
    vocabularies::{
        anthropic::{ContentBlock, Event, Kind, Message, Stream, ending_for},
        json::{filled, items},
    },
};

/// The model of a message that the CLI wrote itself.
const SYNTHETIC: &str = "<synthetic>";
/// What the CLI puts in a transcript so that two prompts are not neighbours.
const FILLER: &str = "No response requested.";
/// How older versions report that a person has stopped the request.
const ABORTED: &str = "API Error: Request was aborted.";

impl State {
    pub(super) fn stream_event(
        &mut self,
        event: &Event<'_>,
        subagent: Option<&str>,
        ledger: &mut Ledger<'_>,
    ) {
        let Latest { stream, overlap, .. } = self.replies.of(subagent);
        let is_proof = overlap.is_proven_by(event.sign(), ledger);
        if let (Kind::MessageStart, Some(message)) = (event.kind, &event.message) {
            self.begin_message(message, subagent, ledger);
            return self.replies.of(subagent).stream.start(message, ledger);
        }
        if subagent.is_none() && !ledger.is_late_response() && stream.would_open_block(event) {
            if overlap.is_proven() {
                ledger.resume_responses();
            }
            ledger.ensure_unmarked_turn();
        }
        if is_proof {
            ledger.report_overlap();
        }
        stream.take(event, ledger);
        match event.kind {
            Kind::MessageDelta if subagent.is_none() => stream.report_usage(ledger),
            Kind::MessageStop => {
                // A response that overlaps may outlast the `result`, and then nothing else ends it.
                if let Some(ending) = stream.stop(ledger).filter(|_| overlap.is_proven())
                    && subagent.is_none()
                    && ledger.is_between_responses()
                {
                    self.end_early(Ending { may_resume: true, ..ending }, ledger);
                }
            }
            _ => {}
        }
    }

    pub(super) fn assistant(
        &mut self,
        line: &Line<'_, Message<'_>>,
        subagent: Option<&str>,
        ledger: &mut Ledger<'_>,
    ) {
        let message = &line.message;
        let texts = || message.content.iter().filter_map(|block| block.text.as_deref());
        let is_synthetic = message.model.as_deref() == Some(SYNTHETIC);
        if is_synthetic && subagent.is_none() && texts().eq([ABORTED]) {
            return self.interrupt(ledger);
        } else if line.error.is_some() || line.is_api_error_message == Some(true) {
            let (text, code) = (texts().collect::<String>(), line.error.as_ref().and_then(filled));
            return self.fail(Some(&*text).filter(|text| !text.is_empty()), code, subagent, ledger);
        } else if is_synthetic && texts().eq([FILLER]) {
            return;
        }
        let in_branch = line.is_from_transcript() && subagent.is_none();
        let mut blocks: Vec<_> = message.content.iter().collect();
        blocks.retain(|block| !line.is_from_transcript() || self.replies.is_new(message, block));
        if in_branch {
            self.transcript.join();
        }
        if blocks.is_empty() {
            return;
        }
        // The message that it replaces may have seemed to end the turn.
        if subagent.is_none() && line.supersedes.as_ref().is_some_and(|it| !items(it).is_empty()) {
            ledger.resume_responses();
        }
        let latest = self.replies.of(subagent);
        if !latest.stream.is_of(message) || (subagent.is_none() && latest.run != ledger.turn_id()) {
            self.begin_message(message, subagent, ledger);
            if in_branch {
                self.transcript.extend(ledger);
            }
        } else if subagent.is_none() && !ledger.is_late_response() {
            ledger.resume_responses();
            ledger.ensure_unmarked_turn();
        }
        let latest = self.replies.of(subagent);
        latest.is_synthetic = is_synthetic;
        let Latest { stream, first_row, .. } = latest;
        for block in &blocks {
            if !stream.restate(block, ledger) {
                stream.add_whole(block, ledger);
            }
        }
        if line.aborted == Some(true) {
            ledger.cut_off(*first_row);
        }
        stream.rest(ledger);
        if subagent.is_none() {
            stream.note(message);
            stream.report_usage(ledger);
        }
        let has_calls = stream.has_calls();
        let shown = stream.take_shown();
        self.lines.note(line.uuid.as_deref(), shown);
        blocks.iter().for_each(|block| self.follow_call(block, line, subagent, ledger));
        // Each line of a message may give its `stop_reason`, and the last is usually the text.
        if let Some(ending) = message.stop_reason.as_deref().and_then(ending_for)
            && subagent.is_none()
            && ledger.is_between_responses()
            && !(has_calls
                && matches!(ending.outcome, TurnOutcome::Completed | TurnOutcome::Unknown))
            && blocks.iter().any(|block| &*block.kind == "text")
        {
            self.end_early(Ending { may_resume: true, ..ending }, ledger);
        }
    }

    /// Takes the news that a person has stopped the turn.
    pub(super) fn interrupt(&mut self, ledger: &mut Ledger<'_>) {
        // The CLI saves a half reply as a message of its own, with a reason that says it is whole.
        let Latest { first_row, run, is_synthetic, .. } = self.replies.main;
        if is_synthetic && run == ledger.turn_id() {
            self.replies.main.is_synthetic = false;
            ledger.resume_responses();
            for row in ledger.own_rows_since(first_row) {
                if ledger.call(row).is_none() {
                    ledger.continue_reply(row);
                }
            }
        }
        self.end_early(Ending::new(TurnOutcome::Aborted), ledger);
    }

    fn begin_message(
        &mut self,
        message: &Message<'_>,
        subagent: Option<&str>,
        ledger: &mut Ledger<'_>,
    ) {
        let latest = self.replies.of(subagent);
        if let Some(first) =
            latest.stream.streaming_from().filter(|_| latest.run == ledger.turn_id())
        {
            ledger.cut_off(first);
        }
        if subagent.is_none() {
            ledger.ensure_unmarked_turn();
            // The model is asked again only when each of its calls has been decided.
            if !self.subagents.is_any_running() {
                ledger.presume_all_answers();
            }
            if message.model.as_deref() != Some(SYNTHETIC) {
                self.turn.hear_from(message.model.as_deref(), ledger);
                ledger.start_step();
            }
        }
        let latest = self.replies.of(subagent);
        (latest.stream, latest.is_synthetic) = (Stream::new(message, ledger), false);
        (latest.first_row, latest.run) = (ledger.next_row(), ledger.turn_id());
    }

    fn fail(
        &mut self,
        error: Option<&str>,
        code: Option<&str>,
        subagent: Option<&str>,
        ledger: &mut Ledger<'_>,
    ) {
        match subagent {
            Some(id) => self.subagents.end(id, WorkStatus::Failed, error, ledger),
            None => {
                ledger.ensure_unmarked_turn();
                self.end_early(Ending::failure(error, code), ledger);
            }
        }
    }

    /// Some of the CLI's own tools start a subagent or change the plan.
    fn follow_call<M>(
        &mut self,
        block: &ContentBlock<'_>,
        line: &Line<'_, M>,
        subagent: Option<&str>,
        ledger: &mut Ledger<'_>,
    ) {
        let (Some(id), Some(name)) = (block.id.as_deref(), block.name.as_deref()) else { return };
        let Some(call) = ledger.find_call(id) else { return };
        let input = || -> Value {
            block.input.as_ref().and_then(|input| json_text::parse(&input.text)).unwrap_or_default()
        };
        subagent.into_iter().for_each(|subagent| self.subagents.note_call(subagent, call));
        match name {
            "Task" | "Agent" => {
                let input = input();
                self.subagents.start(id, filled(&input["subagent_type"]), ledger);
                if let Some(prompt) = input["prompt"].as_str().filter(|_| line.is_from_transcript())
                {
                    self.transcript.expect_sidechain(id, prompt, ledger);
                }
            }
            // A subagent's to-do list is its own, but tasks are shared.
            "TodoWrite" if subagent.is_none() => Plans::write_todos(&input(), ledger),
            "TaskCreate" | "TaskUpdate" => self.plans.propose(id, &input()),
            _ => {}
        }
        if let Some((result, meta)) = self.early_results.remove(id) {
            self.follow_result(id, &result, &meta, ledger);
        }
    }
}
