//! What one response writes: its text, reasoning, files, sources and calls. It leaves turns and steps
//! to its caller.

mod calls;
mod draft;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{
    files::{file_in, is_detail, sources_in},
    hosted::Hosted,
    paths::Arguments,
    wire::Part,
};
use crate::{
    conversation::Spot,
    event::{RowId, Write},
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

    /// Shows its reply as complete.
    pub fn end(&self, ledger: &mut Ledger<'_>) {
        self.blocks.rest(ledger);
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
                let block = self.blocks.open_aside(part.is_thought, ledger);
                block.keep_member("thought", &part.is_thought.then_some(true).into(), ledger);
                block
            }),
        };
        let Some(block) = block else { return };
        part.rest.iter().for_each(|(name, value)| block.keep_member(name, value, ledger));
        if is_signed && self.blocks.latest() == Some(block) {
            self.signed = Some(block);
        }
        self.signatures += usize::from(is_signed);
    }

    fn write_other(&mut self, part: &Part<'_>, ledger: &mut Ledger<'_>) {
        self.others += 1;
        self.blocks.close();
        match Hosted::of(part) {
            Some(result) if result.is_result => {
                let call = result.call(self.hosted.last().copied(), ledger);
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
