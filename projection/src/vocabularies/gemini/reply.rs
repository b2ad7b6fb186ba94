//! What one response writes: its text, reasoning, files, sources and calls. It leaves turns and steps
//! to its caller.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{
    files::{file_in, is_detail, sources_in},
    hosted::Hosted,
    paths::Arguments,
    questions,
    wire::{FunctionCall, Part, given},
};
use crate::{
    conversation::{Kind, Spot},
    event::{Body, RowId, Write},
    ledger::{Ledger, OpenRow},
    vocabularies::{
        blocks::{Block, Blocks, Sources},
        losses::Losses,
    },
};

const SIGNATURE: &str = "thoughtSignature";

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(in crate::vocabularies) struct Reply {
    blocks: Blocks,
    speaker: Option<String>,
    /// Its calls will not run until it has been [given whole](Self::restate).
    is_draft: bool,
    replies: Vec<RowId>,
    /// The calls that the client runs, and the others.
    calls: Vec<RowId>,
    hosted: Vec<RowId>,
    /// The call whose arguments are streaming.
    streaming: Option<Box<(RowId, Arguments)>>,
    sources: Sources,
    /// The latest block that has a signature, which can take no other.
    signed: Option<Block>,
    /// How many signatures have come with text, and how many parts with neither text nor a call.
    signatures: usize,
    others: usize,
}

impl Reply {
    pub(super) fn of_message(id: Option<&str>) -> Self {
        Self { blocks: Blocks::of_message(id), ..Self::default() }
    }

    /// One that an agent streams, and will then give whole.
    pub fn draft(message_id: Option<&str>, speaker: Option<&str>) -> Self {
        Self { speaker: speaker.map(Into::into), is_draft: true, ..Self::of_message(message_id) }
    }

    pub fn message_id(&self) -> Option<&str> {
        self.blocks.message_id()
    }

    /// The calls that it has left to the client.
    pub fn calls(&self) -> &[RowId] {
        &self.calls
    }

    /// Its calls, and the reply that it may still add to.
    pub fn open_rows(&self) -> Vec<OpenRow> {
        let others = self.hosted.iter().copied().chain(self.blocks.reply());
        let calls = self.calls.iter().map(|&row| OpenRow { row, is_for_client: true });
        calls.chain(others.map(|row| OpenRow { row, is_for_client: false })).collect()
    }

    pub fn forget(&mut self, losses: &Losses<'_>) {
        if let Some((_, arguments)) =
            self.streaming.as_deref_mut().filter(|it| !losses.is_kept(it.0))
        {
            *arguments = Arguments::default();
        }
        if !self.replies.iter().all(|row| losses.is_kept(*row)) {
            self.sources = Sources::default();
        }
    }

    #[inline]
    pub fn write(&mut self, part: &Part<'_>, ledger: &mut Ledger<'_>) {
        match (&part.call, &part.text) {
            (Some(call), _) => self.write_call(call, part, ledger),
            (_, Some(text)) if part.rest.is_empty() => {
                self.blocks.append(part.is_thought, text, ledger);
            }
            _ if is_text(part) => self.write_signed(part, ledger),
            _ => self.write_other(part, ledger),
        }
        self.note_reply(ledger);
    }

    pub fn cite(&mut self, metadata: [&Option<Box<Value>>; 2], ledger: &mut Ledger<'_>) {
        for source in metadata.into_iter().flatten().flat_map(|it| sources_in(it)) {
            if self.sources.insert(&source) {
                self.blocks.attach(&source, false, ledger);
                self.note_reply(ledger);
            }
        }
    }

    /// Ends a call whose arguments are still streaming.
    pub(super) fn close_call(&mut self, ledger: &mut Ledger<'_>) {
        let Some((row, arguments)) = self.streaming.take().map(|it| *it) else { return };
        let is_blank = ledger.call(row).is_some_and(|call| call.arguments.is_empty());
        if let Some(text) = arguments.text().or(is_blank.then(|| "{}".into())) {
            ledger.write_arguments(row, None, Write::Replace(&text));
        }
        if !self.is_draft {
            ledger.dispatch(row);
        }
    }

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

    /// Shows its reply as complete.
    pub fn end(&self, ledger: &mut Ledger<'_>) {
        self.blocks.rest(ledger);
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

    /// Neighbours join, but a block has at most one signature, and one with no text is a part by itself.
    fn write_signed(&mut self, part: &Part<'_>, ledger: &mut Ledger<'_>) {
        let is_signed = part.rest.contains_key(SIGNATURE);
        let block = match part.text.as_ref().filter(|text| !text.is_empty()) {
            Some(text) => {
                if is_signed && self.blocks.latest() == self.signed {
                    self.blocks.close();
                }
                self.blocks.append(part.is_thought, text, ledger);
                self.blocks.latest()
            }
            None => is_signed.then(|| {
                let block = self.blocks.open(part.is_thought, ledger);
                block.keep_member("thought", &part.is_thought.then_some(true).into(), ledger);
                self.blocks.close();
                block
            }),
        };
        let Some(block) = block else { return };
        part.rest.iter().for_each(|(name, value)| block.keep_member(name, value, ledger));
        if is_signed {
            (self.signed, self.signatures) = (Some(block), self.signatures + 1);
        }
    }

    fn write_other(&mut self, part: &Part<'_>, ledger: &mut Ledger<'_>) {
        self.others += 1;
        self.blocks.close();
        match Hosted::of(part) {
            Some(result) if result.is_result => {
                let call = result.call(ledger);
                let call = call.unwrap_or_else(|| self.add_hosted(&result, "{}", ledger));
                result.settle(call, ledger);
                let place = self.blocks.next_spot(ledger);
                ledger.keep_place_of_result(place, call);
            }
            Some(call) => {
                let row = self.add_hosted(&call, &call.text, ledger);
                call.keep(Spot::new(row, Spot::MAIN), ledger);
            }
            None => {
                let Some((file, original)) = file_in(part) else { return };
                let spot = self.blocks.attach(&file, part.is_thought, ledger);
                ledger.keep_original(spot, original);
            }
        }
    }

    fn add_hosted(&mut self, call: &Hosted, arguments: &str, ledger: &mut Ledger<'_>) -> RowId {
        let row = self.add_call(call.id.as_deref(), &call.name, ledger);
        ledger.write_arguments(row, None, Write::Replace(arguments));
        ledger.dispatch(row);
        self.hosted.push(row);
        row
    }

    fn write_call(&mut self, call: &FunctionCall<'_>, part: &Part<'_>, ledger: &mut Ledger<'_>) {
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

    fn write_whole_call(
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

    fn add_call(&mut self, id: Option<&str>, name: &str, ledger: &mut Ledger<'_>) -> RowId {
        self.blocks.seal(ledger);
        // One entry may hold several steps, each with several calls.
        let (step, nth) =
            (ledger.place().1.unwrap_or_default(), self.calls.len() + self.hosted.len());
        let id = id.map_or_else(|| format!("@{}.{step}.{nth}", ledger.position()), Into::into);
        let message_id = self.blocks.message_id();
        let early = ledger.name_early_result(&id, name, message_id);
        early.unwrap_or_else(|| ledger.add_call(&id, name, message_id))
    }

    #[inline]
    fn note_reply(&mut self, ledger: &mut Ledger<'_>) {
        if let Some(row) = self.blocks.reply().filter(|row| self.replies.last() != Some(row)) {
            self.replies.push(row);
            ledger.set_speaker(row, self.speaker.as_deref());
        }
    }
}

/// Whether a part that is no call has at most text, and what is said about that.
fn is_text(part: &Part<'_>) -> bool {
    part.call.is_none() && (!part.words().is_empty() || part.rest.keys().all(|it| is_detail(it)))
}

fn has_card(call: &FunctionCall<'_>) -> bool {
    !questions::has_no_card(given(&call.name))
}

fn keep_details(call: RowId, part: &Part<'_>, ledger: &Ledger<'_>) {
    part.rest.iter().for_each(|(name, value)| ledger.keep_member(call, Spot::MAIN, name, value));
}
