//! The calls that a response leaves to the client, whole or in pieces.

use super::Reply;
use crate::{
    conversation::Spot,
    event::{Body, RowId, Write},
    ledger::Ledger,
    vocabularies::gemini::{
        paths::Arguments,
        questions,
        wire::{FunctionCall, Part, given},
    },
};

impl Reply {
    pub(super) fn write_call(
        &mut self,
        call: &FunctionCall<'_>,
        part: &Part<'_>,
        ledger: &mut Ledger<'_>,
    ) {
        let (id, name) = (given(&call.id), given(&call.name));
        if !has_card(call) {
            if !self.is_draft {
                questions::ask(call, ledger);
            }
            return;
        }
        let (pieces, goes_on) = (call.partial_args.as_deref(), call.will_continue == Some(true));
        let streaming = self.streaming.as_ref().map(|it| it.0);
        let is_own = |row: &RowId| {
            streaming == Some(*row) || (self.is_draft && self.calls.binary_search(row).is_ok())
        };
        let known = match name {
            None => streaming,
            // Some adapters name the call in each of its pieces, and ADK drops one that comes again.
            Some(_) => id.and_then(|id| ledger.find_call(id)).filter(is_own),
        };
        if known.is_none() && name.is_none() && pieces.is_none() {
            return;
        } else if known != streaming {
            self.close_call(ledger);
        }
        let row = known.unwrap_or_else(|| {
            let row = self.add_call(id, name.unwrap_or_default(), ledger);
            self.calls.push(row);
            row
        });
        if self.streaming.is_none() && pieces.is_none() && !goes_on {
            return self.write_whole_call(row, call, part, ledger);
        }
        keep_details(row, part, ledger);
        let (_, arguments) =
            &mut **self.streaming.get_or_insert_with(|| (row, <_>::default()).into());
        if let Some(whole) = call.args.as_ref().filter(|args| args.text != "{}") {
            *arguments = Arguments::default();
            ledger.write_arguments(row, None, Write::Replace(&whole.text));
        }
        let mut is_whole = true;
        for piece in pieces.unwrap_or_default() {
            match arguments.add(piece) {
                Some(text) => ledger.write_arguments(row, None, Write::Append(&(*text).into())),
                None => is_whole = false,
            }
        }
        if !is_whole && ledger.row(row).is_some() {
            let text = "An argument of a call is left out: its path is malformed, too deep, or \
                        too far past the end of a list.";
            ledger.report_in(self.blocks.message_id(), Body::Advisory { text });
        }
        if !goes_on {
            self.close_call(ledger);
        }
    }

    pub(super) fn write_whole_call(
        &self,
        row: RowId,
        call: &FunctionCall<'_>,
        part: &Part<'_>,
        ledger: &mut Ledger<'_>,
    ) {
        let arguments = call.args.as_ref().map_or("{}", |args| &args.text);
        ledger.write_arguments(row, given(&call.name), Write::Replace(arguments));
        keep_details(row, part, ledger);
        if !self.is_draft {
            ledger.dispatch(row);
            questions::ask(call, ledger);
        }
    }

    pub(super) fn add_call(
        &mut self,
        id: Option<&str>,
        name: &str,
        ledger: &mut Ledger<'_>,
    ) -> RowId {
        self.blocks.seal(ledger);
        // One entry may hold several steps, each with several calls.
        let (step, nth) =
            (ledger.place().1.unwrap_or_default(), self.calls.len() + self.hosted.len());
        let id = id.map_or_else(|| format!("@{}.{step}.{nth}", ledger.position()), Into::into);
        let message_id = self.blocks.message_id();
        let early = ledger.name_early_result(&id, name, message_id);
        early.unwrap_or_else(|| ledger.add_call(&id, name, message_id))
    }

    /// Ends a call whose arguments are still streaming.
    pub fn close_call(&mut self, ledger: &mut Ledger<'_>) {
        let Some((row, arguments)) = self.streaming.take().map(|it| *it) else { return };
        let is_blank = ledger.call(row).is_some_and(|call| call.arguments.is_empty());
        if let Some(text) = arguments.text().or(is_blank.then(|| "{}".into())) {
            ledger.write_arguments(row, None, Write::Replace(&text));
        }
        if !self.is_draft {
            ledger.dispatch(row);
        }
    }
}

pub(super) fn has_card(call: &FunctionCall<'_>) -> bool {
    !questions::has_no_card(given(&call.name))
}

fn keep_details(call: RowId, part: &Part<'_>, ledger: &Ledger<'_>) {
    part.rest.iter().for_each(|(name, value)| ledger.keep_member(call, Spot::MAIN, name, value));
}
