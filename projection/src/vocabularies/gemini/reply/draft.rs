//! A response that has streamed, and is then given whole.

use super::{Reply, SIGNATURE, calls::has_card, is_text};
use crate::{
    conversation::Kind,
    event::RowId,
    ledger::Ledger,
    vocabularies::gemini::wire::{Part, given},
};

impl Reply {
    /// Takes all the parts of a draft, under the id that the message is to have. They win over what
    /// has streamed, since a callback may have changed them.
    pub fn restate(&mut self, id: Option<&str>, parts: &[Part<'_>], ledger: &mut Ledger<'_>) {
        let rows = [&self.replies[..], &self.calls, &self.hosted].concat();
        if rows.iter().any(|row| ledger.row(*row).is_none()) {
            return;
        }
        let is_repeat = self.is_start_of(parts, ledger);
        if is_repeat {
            rows.into_iter().for_each(|row| ledger.set_message(row, id));
            self.blocks.rename(id);
        } else {
            rows.into_iter().for_each(|row| ledger.withdraw(row));
            *self = Self::draft(id, self.speaker.as_deref());
        }
        (self.is_draft, self.streaming) = (false, None);
        let (mut calls, mut others) = (self.calls.clone().into_iter(), 0..self.others);
        for part in parts {
            match &part.call {
                Some(call)
                    if has_card(call)
                        && let Some(row) = calls.next() =>
                {
                    self.write_whole_call(row, call, part, ledger);
                }
                None if is_repeat && (is_text(part) || others.next().is_some()) => {}
                _ => self.write(part, ledger),
            }
        }
    }

    /// Whether the parts have the words that have streamed, and begin with the calls. Some models'
    /// adapters leave out the reasoning that they have streamed.
    fn is_start_of(&self, parts: &[Part<'_>], ledger: &Ledger<'_>) -> bool {
        let has_words = |is_thought| {
            let alike = parts.iter().filter(|part| part.is_thought == is_thought);
            let whole: String = alike.map(Part::words).collect();
            let rest = self.replies.iter().try_fold(&*whole, |rest, row| {
                let Kind::Reply(reply) = &ledger.row(*row)?.kind else { return None };
                reply.content(is_thought).strip_from(rest)
            });
            rest == Some("") || (is_thought && whole.is_empty())
        };
        let mut calls =
            parts.iter().filter_map(|part| part.call.as_deref()).filter(|it| has_card(it));
        let is_next = |row: &RowId| {
            let held = ledger.row(*row).map(|row| &*row.id);
            calls.next().is_some_and(|call| given(&call.id).is_none_or(|id| held == Some(id)))
        };
        let signed = parts.iter().filter(|part| is_text(part) && part.rest.contains_key(SIGNATURE));
        has_words(false)
            && has_words(true)
            && signed.count() <= self.signatures
            && self.calls.iter().all(is_next)
    }
}
