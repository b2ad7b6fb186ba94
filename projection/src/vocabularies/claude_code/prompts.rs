//! `user` lines. A person typed only some: others hold results, commands, or the CLI's own words.

use serde_json::Value;

use super::{
    state::{Prompts, State},
    subagents,
    wire::{Line, UserMessage},
};
use crate::{
    event::{Body, RowId, TurnOutcome},
    ledger::{Ending, Ledger, Prompt},
    run::Role,
    vocabularies::{
        anthropic::{results_in, role_of, settle_results},
        content::{attachments_of, text_of},
        json::filled,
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
        let has_results = self.results(content, line.tool_use_result.as_ref(), ledger);
        let (text, attachments) = (&text_of(content, "\n"), &attachments_of(content));
        let boundary = self.prompts.compaction.take();
        let is_summary = line.is_compact_summary == Some(true)
            || (boundary.is_some() && line.is_synthetic == Some(true));
        let (id, source) = (line.uuid.as_deref(), injected_by(line, text, subagent));
        let prompt = Prompt { id, source, text, attachments, steering: has_results };
        if text.is_empty() && attachments.is_empty() {
            return;
        }
        if is_summary {
            summarise(boundary, text, ledger);
        } else if text.starts_with(INTERRUPTION) && text.ends_with(']') && !text.contains('\n') {
            if subagent.is_none() {
                self.end_early(Ending::new(TurnOutcome::Aborted), ledger);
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
            ledger.add_prompt(&prompt);
        } else {
            self.prompts.echo(&prompt, ledger);
        }
    }

    /// A transcript has what is typed during a turn as an attachment.
    pub(super) fn attachment(&mut self, attachment: &Value, ledger: &mut Ledger<'_>) {
        if attachment["type"] == "queued_command" {
            let content = &attachment["prompt"];
            let (text, attachments) = (&text_of(content, "\n"), &attachments_of(content));
            let source = origin_of(attachment.get("origin"), text)
                .or((attachment["isMeta"] == true).then_some("claude-code"));
            self.add_aside(&Prompt { id: None, source, text, attachments, steering: true }, ledger);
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
            self.transcript.branch_off(line, ledger);
            self.transcript.extend(ledger);
        }
    }

    /// Says whether there were any.
    fn results(&mut self, content: &Value, meta: Option<&Value>, ledger: &mut Ledger<'_>) -> bool {
        let has_results = settle_results(content, meta, ledger);
        for (id, result) in results_in(content) {
            let meta = meta.unwrap_or(&Value::Null);
            self.subagents.settle(id, result, meta, ledger);
            self.plans.settle(id, result, meta, ledger);
        }
        has_results
    }
}

impl Prompts {
    /// Takes `compact_boundary`.
    pub fn compact(&mut self, ledger: &mut Ledger<'_>) {
        let id = self.compaction.insert(ledger.position().to_string());
        ledger.report(Body::Compaction { id, summary: "", amends: false, injected: true });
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
    fn echo(&mut self, prompt: &Prompt<'_>, ledger: &mut Ledger<'_>) {
        let by_id = prompt.id.and_then(|id| Some(ledger.rows_of(id).next()?.0));
        let first = self.unechoed_from.max(ledger.runs.current.turn.previous_first_row);
        let logged = by_id.or_else(|| ledger.find_prompt(first, prompt.text));
        let row = logged.unwrap_or_else(|| ledger.add_input(prompt));
        self.unechoed_from = RowId(row.0.saturating_add(1)).min(ledger.next_row());
    }
}

/// Only what a person typed opens a run.
pub(super) fn role(line: &Line<'_, UserMessage<'_>>) -> Role<'static> {
    let text = &text_of(&line.message.content, "\n");
    let is_typed = injected_by(line, text, line.parent_tool_use_id.as_deref()).is_none()
        && !text.starts_with(INTERRUPTION);
    if is_typed { role_of(&line.message.content) } else { Role::Output }
}

fn summarise(boundary: Option<String>, summary: &str, ledger: &mut Ledger<'_>) {
    let amends = boundary.is_some();
    let id = &boundary.unwrap_or_else(|| ledger.position().to_string());
    ledger.report(Body::Compaction { id, summary, amends, injected: true });
}

/// Who wrote a line that no person typed.
fn injected_by<'l, M>(
    line: &'l Line<'_, M>,
    text: &str,
    subagent: Option<&str>,
) -> Option<&'l str> {
    if subagent.is_some() || line.is_sidechain == Some(true) {
        return Some("subagent-prompt");
    }
    let is_own = line.is_meta == Some(true) || line.is_synthetic == Some(true);
    origin_of(line.origin.as_ref(), text).or(is_own.then_some("claude-code"))
}

fn origin_of<'o>(origin: Option<&'o Value>, text: &str) -> Option<&'o str> {
    match origin.and_then(|origin| filled(&origin["kind"])) {
        Some("human") => None,
        None => text.starts_with("<task-notification>").then_some(NOTIFICATION),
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
