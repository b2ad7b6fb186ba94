//! `user` lines. A person typed only some: others hold results, commands, or the CLI's own words.

use serde_json::Value;

use super::{
    notes::Words,
    state::{Prompts, State},
    subagents,
    wire::{Line, UserMessage},
};
use crate::{
    event::{Body, RowId},
    ledger::{Ledger, Prompt, SUBAGENT_PROMPT},
    run::Role,
    vocabularies::{
        anthropic::{Shown, results_in, role_of, settle_results},
        content::text_of,
        json::filled,
        layout::Content,
    },
};

const INTERRUPTION: &str = "[Request interrupted by user";
const NOTIFICATION: &str = "task-notification";

impl State {
    pub(super) fn user(
        &mut self,
        line: &Line<'_, UserMessage<'_>>,
        subagent: Option<&str>,
        ledger: &mut Ledger<'_>,
    ) {
        let content = &line.message.content;
        let has_results = self.results(line, ledger);
        let (words, laid_out) = (words_of(line, subagent), Content::of(content));
        let (id, source, text) = (line.uuid.as_deref(), words.source, &*words.text);
        // Its layout no longer fits once notes have been taken out of its text, and is then ignored.
        let prompt = Prompt { source, text, steering: has_results, ..laid_out.prompt(id) };
        let boundary = self.prompts.compaction.take();
        let is_summary = line.is_compact_summary == Some(true)
            || (boundary.is_some() && line.is_synthetic == Some(true));
        let first_row = ledger.next_row();
        if text.is_empty() && prompt.attachments.is_empty() {
            if ledger.is_hidden() {
                return;
            }
        } else if is_summary {
            return summarise(boundary, id, &text_of(content, "\n"), ledger);
        } else if text.starts_with(INTERRUPTION) && text.ends_with(']') && !text.contains('\n') {
            if subagent.is_none() {
                self.interrupt(ledger);
            }
        } else if is_command_output(text) {
            if let Some(run) = &line.local_command_run {
                let field = |name| run[name].as_str().unwrap_or_default();
                self.prompts.run_command(field("command"), field("args"), ledger);
            }
            self.prompts.local_command(text, ledger);
        } else if is_command(text) && source.is_none() {
            self.begin_typed(line, ledger);
            self.prompts.local_command(text, ledger);
        } else if source.is_some() || has_results {
            self.add_aside(&prompt, ledger);
        } else if line.is_from_transcript() {
            self.begin_typed(line, ledger);
            ledger.add_input(&prompt);
            ledger.start_unmarked_turn();
        } else if line.is_replay != Some(true) {
            self.end_unmarked_turn(ledger);
            if ledger.add_prompt(&prompt) < Some(first_row) {
                return;
            }
        } else if self.prompts.echo(&prompt, ledger) < first_row {
            return;
        }
        // A prompt that is only given again has its notes already.
        words.add_notes(id, ledger);
    }

    /// A transcript has what is typed during a turn as an attachment.
    pub(super) fn attachment(&mut self, attachment: &Value, ledger: &mut Ledger<'_>) {
        if attachment["type"] == "queued_command" {
            let content = &attachment["prompt"];
            let source = origin_of(attachment.get("origin"), content)
                .or((attachment["isMeta"] == true).then_some("claude-code"));
            let (words, laid_out) = (Words::of(content, source), Content::of(content));
            let (source, text) = (words.source, &*words.text);
            self.add_aside(
                &Prompt { source, text, steering: true, ..laid_out.prompt(None) },
                ledger,
            );
            words.add_notes(None, ledger);
        }
    }

    /// Adds an input that begins no turn.
    fn add_aside(&mut self, prompt: &Prompt<'_>, ledger: &mut Ledger<'_>) {
        let field = |name| tagged(prompt.text, name);
        if prompt.source == Some(NOTIFICATION)
            && let Some(id) = self.subagents.find(field("task-id"), field("tool-use-id"))
            && let Some(status) = field("status").and_then(subagents::ending)
        {
            self.subagents.end(&id, status, None, ledger);
        }
        if prompt.source.is_none() || !ledger.is_hidden() {
            ledger.add_input(prompt);
        }
    }

    fn begin_typed<M>(&mut self, line: &Line<'_, M>, ledger: &mut Ledger<'_>) {
        self.end_unmarked_turn(ledger);
        if line.is_from_transcript() {
            self.replies.forget_blocks();
            self.transcript.add_typed(line, ledger);
        }
    }

    /// Says whether there were any.
    fn results(&mut self, line: &Line<'_, UserMessage<'_>>, ledger: &mut Ledger<'_>) -> bool {
        let (content, meta) = (&line.message.content, line.tool_use_result.as_ref());
        let has_results = settle_results(content, meta, ledger);
        let meta = meta.unwrap_or(&Value::Null);
        for (id, result) in results_in(content) {
            let card = ledger.find_call(id);
            self.lines.note(line.uuid.as_deref(), card.map(Shown::Result).into_iter());
            if card.and_then(|row| ledger.call(row)).is_some_and(|call| call.name.is_empty()) {
                self.early_results.insert(id.into(), (result.clone(), meta.clone()));
            }
            self.follow_result(id, result, meta, ledger);
        }
        has_results
    }

    /// Some results end a subagent or confirm a change to the plan.
    pub(super) fn follow_result(
        &mut self,
        id: &str,
        result: &Value,
        meta: &Value,
        ledger: &mut Ledger<'_>,
    ) {
        self.subagents.settle(id, result, meta, ledger);
        self.plans.settle(id, result, meta, ledger);
    }
}

impl Prompts {
    /// Takes `compact_boundary`.
    pub fn compact(&mut self, uuid: Option<&str>, ledger: &mut Ledger<'_>) {
        let (id, _) = self.compaction.insert((ledger.position().to_string(), uuid.map(Into::into)));
        ledger.report_in(uuid, Body::Compaction { id, summary: "", amends: false, injected: true });
    }

    /// Takes a command, typed after `/` or `!`, or its output.
    pub fn local_command(&mut self, text: &str, ledger: &mut Ledger<'_>) {
        if let Some(command) = tagged(text, "bash-input").filter(|_| is_command(text)) {
            return self.run_command("bash", command, ledger);
        } else if is_command(text) {
            let field = |name| tagged(text, name).unwrap_or_default();
            return self.run_command(field("command-name"), field("command-args"), ledger);
        }
        let error = tagged(text, "local-command-stderr");
        let streams = ["local-command-stdout", "bash-stdout", "bash-stderr"];
        let streams: Vec<_> =
            streams.iter().filter_map(|tag| tagged(text, tag)).chain(error).collect();
        let output = if streams.is_empty() { text } else { &streams.join("\n") };
        let output = anstream::adapter::strip_str(output.trim()).to_string();
        let id = &self.command.take().unwrap_or_else(|| ledger.position().to_string());
        let text = Some(&*output).filter(|text| !text.is_empty());
        ledger.report(Body::CommandDone { id, failed: error.is_some(), text });
    }

    /// Many commands have no output, so each counts as done at once.
    fn run_command(&mut self, name: &str, args: &str, ledger: &mut Ledger<'_>) {
        let id = self.command.insert(ledger.position().to_string());
        ledger.report(Body::CommandRun { id, name: name.trim_start_matches('/'), args });
        ledger.report(Body::CommandDone { id, failed: false, text: None });
    }

    /// Takes a prompt that `--replay-user-messages` gives back. The backend may have logged it too.
    fn echo(&mut self, prompt: &Prompt<'_>, ledger: &mut Ledger<'_>) -> RowId {
        let by_id = prompt.id.and_then(|id| Some(ledger.rows_of(id).next()?.0));
        let first = self.unechoed_from.max(ledger.runs.current.turn.previous_first_row);
        let logged = by_id.or_else(|| ledger.find_prompt(first, prompt.text));
        let row = logged.unwrap_or_else(|| ledger.add_input(prompt));
        self.unechoed_from = RowId(row.0.saturating_add(1)).min(ledger.next_row());
        row
    }
}

/// Only what a person typed opens a run.
pub(super) fn role(line: &Line<'_, UserMessage<'_>>) -> Role<'static> {
    let words = words_of(line, line.parent_tool_use_id.as_deref());
    let is_typed = words.source.is_none() && !words.text.starts_with(INTERRUPTION);
    if is_typed { role_of(&line.message.content) } else { Role::Output }
}

/// The node and the summary are one message, named by whichever line began it.
fn summarise(
    boundary: Option<(String, Option<String>)>,
    uuid: Option<&str>,
    summary: &str,
    ledger: &mut Ledger<'_>,
) {
    let amends = boundary.is_some();
    let (id, message_id) =
        &boundary.unwrap_or_else(|| (ledger.position().to_string(), uuid.map(Into::into)));
    ledger
        .report_in(message_id.as_deref(), Body::Compaction { id, summary, amends, injected: true });
    ledger.summarise(message_id.as_deref(), summary, true);
}

fn words_of<'l>(line: &'l Line<'_, UserMessage<'_>>, subagent: Option<&str>) -> Words<'l> {
    let content = &line.message.content;
    if subagent.is_some() || line.is_sidechain == Some(true) {
        return Words::of(content, Some(SUBAGENT_PROMPT));
    }
    let is_own = line.is_meta == Some(true) || line.is_synthetic == Some(true);
    Words::of(content, origin_of(line.origin.as_ref(), content).or(is_own.then_some("claude-code")))
}

/// Who wrote a message that no person typed.
fn origin_of<'o>(origin: Option<&'o Value>, content: &Value) -> Option<&'o str> {
    match origin.and_then(|origin| filled(&origin["kind"])) {
        Some("human") => None,
        None => text_of(content, "\n").starts_with("<task-notification>").then_some(NOTIFICATION),
        kind => kind,
    }
}

fn is_command(text: &str) -> bool {
    text.starts_with("<bash-input>")
        || (text.starts_with("<command-") && tagged(text, "command-name").is_some())
}

fn is_command_output(text: &str) -> bool {
    ["<local-command-std", "<bash-std"].iter().any(|start| text.starts_with(start))
}

/// The text between a tag and its end. The CLI escapes nothing there, so it is not XML.
fn tagged<'t>(text: &'t str, tag: &str) -> Option<&'t str> {
    let (_, rest) = text.split_once(&format!("<{tag}>"))?;
    Some(rest.rsplit_once(&format!("</{tag}>"))?.0.trim())
}
