//! Questions to a person, and what their answers do to the calls that they are about.

use serde_json::Value;
use xxhash_rust::xxh3::xxh3_64;

use super::{Ledger, ownership::newest};
use crate::{
    conversation::{
        CallState, Kind, Row,
        approvals::{Approval, ApprovalState},
    },
    event::{Answer, ApprovalOption, ApprovalStatus, Body, RowId},
    run::Run,
};

/// What a person is asked.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Question<'a> {
    /// The call that waits for the answer.
    pub call_id: Option<&'a str>,
    /// That call's tool. By default, the name on its card.
    pub tool_name: Option<&'a str>,
    /// The question in words.
    pub reason: Option<&'a str>,
    /// The JSON Schema of the answer.
    pub response_schema: Option<&'a Value>,
    /// The producer's own payload.
    pub details: Option<&'a Value>,
    /// Until when it can be answered, as the producer writes that.
    pub expires_at: Option<&'a str>,
    /// Whether a policy answers it, so that nobody waits.
    pub automatic: bool,
    /// The answers to choose from.
    pub(crate) options: &'a [ApprovalOption],
}

impl Question<'_> {
    fn hash(&self) -> u64 {
        xxh3_64(&rmp_serde::to_vec(&(self.call_id, self.reason, self.details)).unwrap_or_default())
    }
}

impl Ledger<'_> {
    /// Asks a person. `id` is the one that the producer expects back with the answer.
    pub fn ask(&mut self, id: &str, question: Question<'_>) {
        self.add_question(id, question);
    }

    /// The same, giving its row.
    pub(crate) fn add_question(&mut self, id: &str, question: Question<'_>) -> RowId {
        let Question { call_id, automatic, .. } = question;
        if call_id.is_some_and(|id| self.is_call_undone(id)) {
            self.list_approval(id, RowId::DISCARDED);
            return RowId::DISCARDED;
        }
        let call = call_id.and_then(|id| self.find_asked_call(id));
        let approval = Approval {
            state: ApprovalState::Pending,
            call_id: call_id.map(Into::into),
            call,
            question: question.hash(),
        };
        let row = self.place_approval(id, approval);
        let Some(held) = self.conversation.rows.get(row) else { return row };
        self.runs.current.open.approvals.entry(held.vocabulary).or_default().insert(row);
        if let Some(call_id) = call_id {
            let asked = self.conversation.approvals.by_call.entry(call_id.into()).or_default();
            asked.pending.insert(row);
            asked.latest = row;
        }
        let mut card_name = None;
        if let Some(row) = call
            && let Some(call) = self.call_mut(row)
        {
            call.asked = true;
            card_name = Some(call.name.clone()).filter(|name| !name.is_empty());
            if !automatic && (call.state.is_open() || call.state.is_given_up()) {
                self.move_call(row, CallState::AwaitingApproval);
            }
        }
        let Question { reason, response_schema, details, expires_at, options, .. } = question;
        let tool_name = question.tool_name.or(card_name.as_deref());
        let asked = Body::ApprovalAsked {
            id,
            call_id,
            tool_name,
            reason,
            response_schema,
            details,
            expires_at,
            options,
            automatic,
        };
        self.tell(row, |_| asked);
        if !automatic {
            self.charge_turn(None);
        }
        row
    }

    /// Gives an answer. `id` may also be the call's, which is all that some backends know.
    /// The first yes or no stands.
    pub fn decide(&mut self, id: &str, status: ApprovalStatus) {
        self.decide_with(id, status, Answer::default());
    }

    /// The same, with who gave it and why.
    pub(crate) fn decide_with(&mut self, id: &str, status: ApprovalStatus, answer: Answer<'_>) {
        let own = self.approval_for_answer(id);
        let mut about_call = self.conversation.approvals.pending_about(id);
        let is_any_own = about_call.iter().any(|row| self.owns(*row));
        about_call.retain(|row| self.owns(*row) || (!is_any_own && self.may_settle(*row, true)));
        let is_pending = |row| self.is_pending(row);
        let latest = self.conversation.approvals.by_call.get(id).map(|asked| asked.latest);
        let latest = latest.filter(|row| self.may_answer(*row)).or(about_call.last().copied());
        let rows = match own.or(latest) {
            Some(row) if about_call.is_empty() || (own.is_some() && is_pending(row)) => vec![row],
            Some(_) => about_call,
            // The question was lost, and the answer shows by itself.
            None => {
                let state = ApprovalState::Answered;
                vec![
                    self.place_approval(
                        id,
                        Approval { state, call_id: None, call: None, question: 0 },
                    ),
                ]
            }
        };
        for row in rows {
            if self.approval(row).is_some_and(|it| it.state != ApprovalState::Decided) {
                self.answer(row, status, ApprovalState::after(status), Some(answer));
            }
        }
    }

    /// Gives an answer only if this approval is pending. A request may carry old answers along.
    pub(crate) fn decide_pending(&mut self, id: &str, status: ApprovalStatus) {
        if let Some(row) = self.approval_for_answer(id).filter(|row| self.is_pending(*row)) {
            let is_known = status != ApprovalStatus::Resolved;
            self.answer(
                row,
                status,
                if is_known { ApprovalState::after(status) } else { ApprovalState::Unspecified },
                None,
            );
        }
    }

    /// Gives an answer only if the question is in the log. Its id may be that of any request.
    pub(crate) fn decide_if_asked(&mut self, id: &str, status: ApprovalStatus, answer: Answer<'_>) {
        if self.approval_for_answer(id).is_some() {
            self.decide_with(id, status, answer);
        }
    }

    /// Takes what the current vocabulary asked in earlier turns as answered, since its agent goes on.
    pub(crate) fn presume_answers(&mut self) {
        self.presume_before(self.runs.current.turn.first_row);
    }

    /// The same for all that it has asked, in this turn too.
    pub(crate) fn presume_all_answers(&mut self) {
        self.presume_before(self.next_row());
    }

    fn presume_before(&mut self, end: RowId) {
        let asked_in = |run: Option<&Run>| {
            let pending = run.and_then(|run| run.open.approvals.get(&self.entry.vocabulary));
            pending.into_iter().flat_map(|rows| rows.range(..end)).copied().collect::<Vec<_>>()
        };
        let mut earlier = asked_in(self.run().parent.and_then(|parent| self.runs.get(parent)));
        earlier.retain(|row| self.is_left_for_lane(*row));
        earlier.extend(asked_in(Some(self.run())));
        earlier.into_iter().for_each(|row| self.presume(row));
    }

    /// Settles the approvals of a call with what its outcome shows of the answer.
    pub(super) fn infer_answer(&mut self, call: RowId, status: ApprovalStatus) {
        let Some(Row { id, run, turn, dependents, .. }) = self.row(call) else { return };
        let Some(asked) = self.conversation.approvals.by_call.get(&**id) else { return };
        let is_presumed = |row: &RowId| {
            self.approval(*row).is_some_and(|it| {
                matches!(it.state, ApprovalState::Presumed | ApprovalState::Unspecified)
                    && it.call == Some(call)
            })
        };
        // Another run, or another lane of its turn, may have asked about a call of its own with this id.
        let is_its = |row: &RowId| {
            let about = self.approval(*row).and_then(|it| it.call);
            let whole = |turn| self.conversation.whole_of(turn);
            let is_of_other_lane = |row: &Row| row.turn != *turn && whole(row.turn) == whole(*turn);
            let is_near =
                |row: &Row| row.run.is_same(*run) && !(about.is_some() && is_of_other_lane(row));
            about == Some(call) || self.row(*row).is_some_and(is_near)
        };
        let latest = Some(asked.latest).filter(is_its);
        let latest =
            latest.or_else(|| dependents.iter().copied().rfind(|it| self.approval(*it).is_some()));
        let pending = asked.pending.iter().copied().filter(is_its);
        for row in pending.chain(latest.filter(is_presumed)).collect::<Vec<_>>() {
            match status {
                ApprovalStatus::Resolved => self.presume(row),
                _ => self.answer(row, status, ApprovalState::Answered, None),
            }
        }
    }

    /// Stops waiting for answers about a call that will not run.
    pub(super) fn release_approvals(&mut self, call: RowId) {
        self.infer_answer(call, ApprovalStatus::Resolved);
    }

    pub(super) fn cancel_approvals_of_turn(&mut self) {
        let first = self.runs.current.turn.first_row;
        let pending =
            self.runs.current.open.approvals.values().flat_map(|rows| rows.range(first..));
        for row in pending.copied().collect::<Vec<_>>() {
            self.answer(row, ApprovalStatus::Cancelled, ApprovalState::Answered, None);
        }
    }

    /// Whether an approval is pending that was asked in this turn, or since the latest prompt.
    pub(super) fn waits_for_person(&self) -> bool {
        let newest =
            self.runs.current.open.approvals.values().filter_map(|rows| self.row(*rows.last()?));
        newest
            .into_iter()
            .any(|row| row.exchange == self.exchange() || self.is_of_current_turn(row))
    }

    pub(super) fn forget_approval(&mut self, row: RowId, approval: &Approval) {
        self.conversation.approvals.unlist(row, approval.call_id.as_deref());
        if approval.state == ApprovalState::Pending {
            self.pass_answer_to_call(approval.call, ApprovalStatus::Cancelled);
        }
    }

    fn approvals_with(&self, id: &str) -> &[RowId] {
        self.conversation.approvals.by_id.get(id).map_or(&[], |rows| rows)
    }

    fn list_approval(&mut self, id: &str, row: RowId) {
        let others = self.approvals_with(id).iter().copied();
        let others = others.filter(|row| !self.owns(*row) && self.is_in_use(*row));
        let rows = others.chain([row]).collect();
        self.conversation.approvals.by_id.insert(id.into(), rows);
    }

    fn is_in_use(&self, row: RowId) -> bool {
        self.is_pending(row) || self.row(row).is_some_and(|row| self.conversation.is_open(row.turn))
    }

    /// The approval that an answer under this id is for: the current run's own, or else another's.
    fn approval_for_answer(&self, id: &str) -> Option<RowId> {
        let rows = self.approvals_with(id);
        let own = self.own_among(rows);
        let others = || newest(rows).filter(|row| self.may_answer(*row));
        let is_current = |row: &RowId| self.is_in_use(*row);
        let pending = || others().find(|row| self.is_pending(*row));
        own.filter(is_current).or_else(pending).or(own).or_else(|| others().next())
    }

    fn may_answer(&self, row: RowId) -> bool {
        self.row(row).is_none() || self.owns(row) || self.may_settle(row, true)
    }

    fn is_pending(&self, row: RowId) -> bool {
        self.approval(row).is_some_and(|approval| approval.state == ApprovalState::Pending)
    }

    fn approval(&self, row: RowId) -> Option<&Approval> {
        match &self.row(row)?.kind {
            Kind::Approval(approval) => Some(approval),
            _ => None,
        }
    }

    /// A question keeps its row if it is still pending, or was only presumed answered and is asked
    /// again, word for word and with no reply between. LangGraph does that when a run starts with no answer.
    fn place_approval(&mut self, id: &str, approval: Approval) -> RowId {
        let earlier = self.own_among(self.approvals_with(id)).unwrap_or(RowId::DISCARDED);
        let (exchange, has_replied) =
            (self.exchange(), self.runs.current.last_reply > Some(earlier));
        if let Some(Row { kind: Kind::Approval(held), exchange: asked_in, .. }) =
            self.conversation.rows.get_mut(earlier)
            && (held.state == ApprovalState::Pending
                || (held.state == ApprovalState::Presumed
                    && held.question == approval.question
                    && *asked_in == exchange
                    && !has_replied))
        {
            self.runs.current.open.forget(earlier);
            self.conversation.approvals.unlist(earlier, held.call_id.as_deref());
            let (was_about, is_about) = (held.call, approval.call);
            **held = approval;
            if was_about != is_about {
                self.pass_answer_to_call(was_about, ApprovalStatus::Cancelled);
            }
            return earlier;
        }
        let call = approval.call;
        let message_id = match call.and_then(|call| self.row(call)) {
            Some(call) => call.message.clone(),
            None => self.open_message(),
        };
        let row = self.add(id, message_id.as_deref(), Kind::Approval(approval.into()));
        self.list_approval(id, row);
        if let Some(call) = call {
            self.conversation.rows.depend(row, call);
        }
        row
    }

    fn presume(&mut self, row: RowId) {
        if self.is_pending(row) {
            self.answer(row, ApprovalStatus::Resolved, ApprovalState::Presumed, None);
        }
    }

    fn answer(
        &mut self,
        row: RowId,
        status: ApprovalStatus,
        state: ApprovalState,
        answer: Option<Answer<'_>>,
    ) {
        if self.is_pending(row) {
            self.resume_run_of(row);
        }
        self.record_answer(row, status, state, answer);
    }

    /// Withdraws a question that is pending, which is no reason for its run to go on. Its call cannot run
    /// any more, so no later answer counts.
    pub(super) fn cancel_approval(&mut self, row: RowId) {
        if self.is_pending(row) {
            self.record_answer(row, ApprovalStatus::Cancelled, ApprovalState::Answered, None);
        }
        if let Some(Kind::Approval(approval)) = self.conversation.rows.kind_mut(row) {
            approval.state = ApprovalState::Decided;
        }
    }

    fn record_answer(
        &mut self,
        row: RowId,
        status: ApprovalStatus,
        state: ApprovalState,
        answer: Option<Answer<'_>>,
    ) {
        let Some(Row { kind: Kind::Approval(approval), .. }) = self.conversation.rows.get_mut(row)
        else {
            return;
        };
        approval.state = state;
        let (call, call_id) = (approval.call, approval.call_id.clone());
        self.open_rows_with(row).forget(row);
        self.conversation.approvals.unlist(row, call_id.as_deref());
        self.pass_answer_to_call(call, status);
        let status =
            if status == ApprovalStatus::Pending { ApprovalStatus::Resolved } else { status };
        self.tell(row, |id| Body::ApprovalDecided {
            id,
            call_id: call_id.as_deref(),
            status,
            answer,
        });
    }

    fn pass_answer_to_call(&mut self, call: Option<RowId>, status: ApprovalStatus) {
        let Some(row) = call else { return };
        let Some(held @ Row { kind: Kind::Call(call), .. }) = self.row(row) else { return };
        // Two agents may each have a call with this id.
        let is_about_it =
            |other: &RowId| self.approval(*other).is_some_and(|it| it.call == Some(row));
        let asked = self.conversation.approvals.by_call.get(&*held.id);
        let is_still_asked = asked.is_some_and(|asked| asked.pending.iter().rev().any(is_about_it));
        if is_still_asked || !call.state.is_open() || call.is_being_written() {
            return;
        }
        let state = match status {
            ApprovalStatus::Approved
                if self.is_of_current_turn(held) || self.conversation.is_open(held.turn) =>
            {
                CallState::Running
            }
            ApprovalStatus::Approved => CallState::Allowed,
            ApprovalStatus::Denied => CallState::Refused,
            _ => CallState::HandedOver,
        };
        self.move_call(row, state);
    }
}
