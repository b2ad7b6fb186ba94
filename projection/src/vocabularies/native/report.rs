//! Native events that each stand for one typed event, and need no memory to translate.

use super::{
    message::Message,
    wire::{Data, Header, Model, Retry, Workflow},
};
use crate::{
    event::{Body, PlanItem, QueuedPrompt, WorkStatus},
    ledger::Ledger,
    vocabularies::content::text_of,
};

pub(super) fn report(data: &Data<'_>, ledger: &mut Ledger<'_>) {
    match data {
        Data::RetryStarted(Retry { retry_id, retry, .. }) => ledger.report(Body::RetryStarted {
            id: retry_id.as_deref().unwrap_or_default(),
            attempt: retry.unwrap_or(1),
        }),
        Data::CommandRun { command_id, name, args } => {
            let (id, args) =
                (command_id.as_deref().unwrap_or_default(), args.as_deref().unwrap_or_default());
            ledger.report(Body::CommandRun { id, name, args: args.trim() })
        }
        Data::CommandDone { command_id, kind, text } => {
            let (id, failed) =
                (command_id.as_deref().unwrap_or_default(), kind.as_deref() == Some("error"));
            ledger.report(Body::CommandDone { id, failed, text: text.as_deref() })
        }
        Data::WorkflowStart(run) => ledger.report(Body::Workflow {
            id: &run.run_id,
            name: run.name.as_deref(),
            status: WorkStatus::Running,
        }),
        Data::WorkflowEnd(run) => {
            ledger.report(Body::Workflow { id: &run.run_id, name: None, status: work_outcome(run) })
        }
        Data::MemberStart(run) => ledger.report(member(run, WorkStatus::Running)),
        Data::MemberEnd(run) => ledger.report(member(run, work_outcome(run))),
        Data::Inbox { target, start, removed_count, inserted, outcome } => {
            let inserted: Vec<_> =
                inserted.iter().flatten().map(|message| queued(message, ledger)).collect();
            ledger.report(Body::Inbox {
                next_step: target.as_deref() == Some("next-step"),
                start: start.unwrap_or_default(),
                removed: removed_count.unwrap_or_default(),
                inserted: &inserted,
                taken: outcome.is_none(),
            })
        }
        Data::Todos { todos } => {
            let items = todos.iter().map(|it| PlanItem::new(&it.content, it.status.as_deref()));
            ledger.report(Body::Plan(&items.collect::<Vec<_>>()))
        }
        Data::PlanMode { active } => ledger.report(Body::PlanMode(*active)),
        Data::Goal { goal } => ledger.report(Body::Goal(goal.as_ref())),
        Data::Title { title } => ledger.report(Body::Title(title)),
        Data::Descriptor { label, provider } => ledger.report(subagent(
            None,
            label.as_deref().or(provider.as_deref()),
            WorkStatus::Running,
        )),
        Data::Catalog { child_id, label } => {
            ledger.report(subagent(Some(child_id), label.as_deref(), WorkStatus::Running))
        }
        Data::Model(model) | Data::Header { header: Some(Header { config: Some(model) }) } => {
            match model {
                Model { model: Some(name), context_window } => {
                    ledger.choose_model(name, *context_window)
                }
                _ => false,
            }
        }
        _ => false,
    };
}

fn work_outcome(run: &Workflow<'_>) -> WorkStatus {
    match run.outcome.as_deref() {
        Some("cancelled") => WorkStatus::Cancelled,
        Some("error" | "failed") => WorkStatus::Failed,
        _ => WorkStatus::Completed,
    }
}

fn member<'a>(run: &'a Workflow<'_>, status: WorkStatus) -> Body<'a> {
    let (label, phase, session_id) =
        (run.label.as_deref(), run.phase.as_deref(), run.child_id.as_deref());
    Body::WorkflowMember {
        id: &run.run_id,
        number: run.seq.unwrap_or_default(),
        status,
        label,
        phase,
        session_id,
    }
}

/// With no `session_id`, the subagent is the one whose log this is.
pub(super) fn subagent<'a>(
    session_id: Option<&'a str>,
    name: Option<&'a str>,
    status: WorkStatus,
) -> Body<'a> {
    let (id, this_log) = (session_id.unwrap_or("self"), session_id.is_none());
    Body::Subagent {
        id,
        status,
        name,
        session_id,
        call_id: None,
        error: None,
        error_code: None,
        this_log,
    }
}

fn queued(message: &Message<'_>, ledger: &Ledger<'_>) -> QueuedPrompt {
    let is_shown =
        message.injected_by().is_none() && !message.id().is_some_and(|id| ledger.is_deleted(id));
    let text = is_shown.then(|| text_of(message.content(), "\n"));
    QueuedPrompt { id: message.id().unwrap_or_default().into(), text }
}
