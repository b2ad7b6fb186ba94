//! A row as a record, and back.

use super::format::{
    ApprovalRecord, CallRecord, Hash, InputRecord, KindRecord, ReplyRecord, RowRecord,
};
use crate::{
    conversation::{
        CallState, Kind, Row, RunId, VocabularyId,
        approvals::{Approval, ApprovalState},
        calls::Call,
        rows::{Input, Reply},
    },
    event::RowId,
};

/// All that the ledger knows of the row itself.
pub(super) fn record_of(id: RowId, row: &Row, answered_here: bool) -> RowRecord {
    let is = match &row.kind {
        Kind::Input(input) => KindRecord::Input(InputRecord {
            injected: input.injected,
            source: input.source.as_deref().map(Into::into),
            text: input.text.into(),
            files: Hash(input.files),
            streaming: input.streaming,
            turns_before: input.turns_before,
            queued: input.queued,
            answered_here,
        }),
        Kind::Reply(reply) => KindRecord::Reply(ReplyRecord {
            text: reply.text.into(),
            reasoning: reply.reasoning.into(),
            streaming: !reply.has_ended,
        }),
        Kind::Call(call) => KindRecord::Call(CallRecord {
            name: call.name.to_string(),
            state: Some(call.state),
            asked: call.asked,
            result: call.result.map(Hash),
            card: call.card,
            arguments: call.arguments.into(),
            changed_in: call.changed_in,
            may_repeat: call.may_repeat,
        }),
        Kind::Approval(approval) => KindRecord::Approval(ApprovalRecord {
            state: Some(approval.state),
            call_id: approval.call_id.clone(),
            call: approval.call,
            question: Hash(approval.question),
        }),
        Kind::Custom(name) => KindRecord::Custom(name.clone()),
        Kind::Unshown => KindRecord::Unshown,
        Kind::Footer => KindRecord::Footer,
    };
    RowRecord {
        row: id,
        id: row.id.to_string(),
        message: row.message.as_deref().map(Into::into),
        subagent: row.subagent.as_deref().map(Into::into),
        run: (row.run.count, row.run.is_side),
        turn: Some(row.turn).filter(|turn| *turn != Row::NEXT_TURN),
        exchange: row.exchange,

        is,
        ..RowRecord::default()
    }
}

pub(super) fn row_of(record: &RowRecord, vocabulary: VocabularyId) -> Row {
    let kind = match &record.is {
        KindRecord::Input(input) => Kind::Input(Box::new(Input {
            injected: input.injected,
            source: input.source.as_deref().map(Into::into),
            text: input.text.into(),
            files: input.files.0,
            streaming: input.streaming,
            turns_before: input.turns_before,
            queued: input.queued,
        })),
        KindRecord::Reply(reply) => Kind::Reply(Box::new(Reply {
            text: reply.text.into(),
            reasoning: reply.reasoning.into(),
            has_ended: !reply.streaming,
        })),
        KindRecord::Call(call) => Kind::Call(Box::new(Call {
            name: call.name.as_str().into(),
            state: call.state.unwrap_or(CallState::Writing),
            asked: call.asked,
            result: call.result.map(|Hash(hash)| hash),
            card: call.card,
            arguments: call.arguments.into(),
            changed_in: call.changed_in,
            may_repeat: call.may_repeat,
        })),
        KindRecord::Approval(approval) => Kind::Approval(Box::new(Approval {
            state: approval.state.unwrap_or(ApprovalState::Answered),
            call_id: approval.call_id.clone(),
            call: approval.call,
            question: approval.question.0,
        })),
        KindRecord::Custom(name) => Kind::Custom(name.clone()),
        KindRecord::Unshown => Kind::Unshown,
        KindRecord::Footer => Kind::Footer,
    };

    Row {
        id: record.id.as_str().into(),
        message: record.message.as_deref().map(Into::into),
        subagent: record.subagent.as_deref().map(Into::into),
        vocabulary,
        run: RunId { count: record.run.0, is_side: record.run.1 },
        turn: record.turn.unwrap_or(Row::NEXT_TURN),
        exchange: record.exchange,
        dependents: Default::default(),
        kind,
    }
}

/// Whether the ledger could have made this row go with that one. A longer chain could overflow the stack.
pub(super) fn may_depend(row: &Row, owner: &Row) -> bool {
    match (&row.kind, &owner.kind) {
        (Kind::Call(call), Kind::Call(card)) => call.is_nested() && !card.is_nested(),
        (Kind::Approval(_) | Kind::Unshown, Kind::Call(_) | Kind::Reply(_)) => true,
        _ => false,
    }
}
