//! What a call gives back, and the calls nested in it.

use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use crate::{
    conversation::CallState,
    event::{ApprovalStatus, Body, RowId, ToolOutput, ToolStatus},
    ledger::Ledger,
};

impl Ledger<'_> {
    /// Gives a call its result, or the error that it failed with.
    pub fn finish_call(&mut self, id: &str, outcome: Result<&str, &str>) {
        let status = if outcome.is_ok() { ToolStatus::Completed } else { ToolStatus::Failed };
        self.settle_call(
            id,
            status,
            ToolOutput { text: outcome.ok(), error: outcome.err(), ..ToolOutput::default() },
        );
    }

    /// Gives a call's outcome or, with `Running`, its output so far. An approval that is still
    /// pending for it is settled as far as that shows the answer. Gives the call's row.
    pub(crate) fn settle_call(
        &mut self,
        id: &str,
        status: ToolStatus,
        output: ToolOutput<'_>,
    ) -> RowId {
        let answer = match status {
            ToolStatus::Completed | ToolStatus::Running => ApprovalStatus::Approved,
            ToolStatus::Denied => ApprovalStatus::Denied,
            // An error may be the tool's, or the way in which a refusal is reported.
            _ => ApprovalStatus::Resolved,
        };
        let row = self.call_or_new(id);
        self.settle(row, status, output, answer);
        row
    }

    /// Gives the outcome of a call whose producer reports a refusal as an error like any other.
    pub(crate) fn settle_or_deny(
        &mut self,
        id: &str,
        failed: bool,
        output: ToolOutput<'_>,
    ) -> RowId {
        let state = self.call_for_result(id).and_then(|row| Some(self.call(row)?.state));
        let status = match state {
            _ if !failed => ToolStatus::Completed,
            Some(CallState::Refused | CallState::Over(ToolStatus::Denied)) => ToolStatus::Denied,
            _ => ToolStatus::Failed,
        };
        let row = self.settle_call(id, status, output);
        self.runs.current.after_results = self.next_row();
        row
    }

    /// Gives a call's status and output. `answer` is what they show of its approval.
    pub(crate) fn settle(
        &mut self,
        row: RowId,
        status: ToolStatus,
        output: ToolOutput<'_>,
        answer: ApprovalStatus,
    ) {
        let Some(call) = self.call_mut(row) else { return };
        let result = match output.kept {
            // Output that streams is not read again for each piece, so its hash matches no other.
            Some(kept) => Some(kept as u64),
            None => hash_of(output),
        };
        let has_failed =
            matches!(call.state, CallState::Over(ToolStatus::Failed | ToolStatus::Denied));
        // A result that is only repeated knows less than the outcome that it was given since.
        if has_failed && status == ToolStatus::Completed && result == call.result {
            return;
        }
        let has_result = call.result.is_some();
        call.result = result.or(call.result);
        self.infer_answer(row, answer);
        self.enter(
            row,
            if status.is_open() { CallState::Running } else { CallState::Over(status) },
        );
        if output.text.or(output.error).is_some() || (!status.is_open() && !has_result) {
            self.add_result_to_history(row, output);
        }
        self.tell(row, |id| Body::ToolResult { id, status, output });
    }

    /// Says which message holds a call's result. If that was deleted, the result must not be given.
    pub(crate) fn admit_result(&mut self, call: RowId, message_id: Option<&str>) -> bool {
        let Some(message_id) = message_id.filter(|_| call != RowId::DISCARDED) else { return true };
        let results = &mut self.conversation.calls.results;
        if results.get(message_id).binary_search(&call).is_err() {
            results.insert(message_id, call);
        }
        !self.is_deleted(message_id)
    }

    /// Empties the results that a deleted message held. Their calls stay as they ended.
    pub(crate) fn clear_results(&mut self, message_id: &str) {
        for row in self.conversation.calls.results.get(message_id).to_vec() {
            if let Some(status) = self.call(row).map(|call| call.state.status()) {
                let output = ToolOutput { text: Some(""), ..ToolOutput::default() };
                self.add_result_to_history(row, output);
                self.tell(row, |id| Body::ToolResult { id, status, output });
            }
        }
    }

    /// Takes a [`Body::SubCall`].
    pub(crate) fn nest_call(&mut self, news: Body<'_>) {
        let Body::SubCall { root, id, name, status, .. } = news else { return };
        let is_known = self.find_call(root).is_some();
        let card = self.call_or_new(root);
        if card == RowId::DISCARDED {
            return;
        } else if !is_known {
            self.enter(card, CallState::Running);
        }
        let is_in_card = |row: &RowId| self.call(*row).is_some_and(|call| call.card == Some(card));
        let row = self.own_among(self.conversation.calls.nested.get(id)).filter(is_in_card);
        if row.is_none() || !status.is_open() {
            let row = row.unwrap_or_else(|| self.insert_call(id, name, None, Some(card)));
            self.enter(
                row,
                if status.is_open() { CallState::Running } else { CallState::Over(status) },
            );
        }
        self.tell(card, |_| news);
    }
}

fn hash_of(output: ToolOutput<'_>) -> Option<u64> {
    let hash = xxh3_64(output.text?.as_bytes());
    let urls = output.attachments.iter().filter_map(|attachment| attachment.url.as_deref());
    Some(urls.fold(hash, |hash, url| xxh3_64_with_seed(url.as_bytes(), hash)))
}
