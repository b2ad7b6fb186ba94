//! A block in which the API sums up the conversation so far.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::wire::{Change, ContentBlock};
use crate::{
    conversation::{
        Spot,
        history::{Replaces, Unshown},
    },
    event::{Body, Format},
    ledger::Ledger,
    vocabularies::{blocks::Blocks, json::filled},
};

#[derive(Serialize, Deserialize)]
pub(super) struct Compaction {
    id: String,
    message_id: Option<String>,
    /// The block so far, and its place in the message.
    block: Value,
    spot: Spot,
}

impl Compaction {
    pub fn begin(block: &ContentBlock<'_>, blocks: &mut Blocks, ledger: &mut Ledger<'_>) -> Self {
        blocks.seal(ledger);
        let (id, message_id) = (ledger.position().to_string(), blocks.message_id().map(Into::into));
        let mut compaction =
            Self { id, message_id, block: block.whole(), spot: Spot::new(Default::default(), 0) };
        compaction.report(ledger);
        compaction.spot = blocks.next_spot(ledger);
        compaction
    }

    pub fn extend(&mut self, change: &Change<'_>, ledger: &mut Ledger<'_>) {
        let Some(block) = self.block.as_object_mut() else { return };
        block.extend(
            change.encrypted_content.as_deref().map(|it| ("encrypted_content".into(), it.into())),
        );
        let Some(more) = change.content.as_deref() else { return };
        match block.entry("content").or_insert(Value::Null) {
            Value::String(summary) => summary.push_str(more),
            content => *content = more.into(),
        }
        self.report(ledger);
    }

    /// The API takes the block back in its place, and itself passes over what came before. For any other
    /// provider, the summary replaces that.
    pub fn close(self, ledger: &mut Ledger<'_>) {
        let row = self.spot.row;
        ledger.keep(self.spot, &self.block, &[]);
        if let Some(text) = filled(&self.block["content"]) {
            let summary = Unshown {
                text: text.into(),
                ignored_by: Some(Format::Anthropic),
                ..Unshown::default()
            };
            ledger.add_unshown((None, Some(row)), summary, None, Some(Replaces::Before(Some(row))));
        }
    }

    fn report(&self, ledger: &mut Ledger<'_>) {
        let (id, summary) = (&self.id, self.block["content"].as_str().unwrap_or_default());
        if !ledger.is_hidden() {
            ledger.report_in(
                self.message_id.as_deref(),
                Body::Compaction { id, summary, amends: true, injected: false },
            );
        }
    }
}
