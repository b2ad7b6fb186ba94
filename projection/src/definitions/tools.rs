//! A summary of the tool cards, read from their own definition so that the two cannot disagree.

use std::collections::{BTreeMap, BTreeSet};

use compact_str::CompactString;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{support::singleton, tool::Tool};
use crate::{
    assembler::{Change, Context, Definition, Incremental, Lens, Match, SlotId, View},
    event::{Body, Event, Item, ToolStatus},
    selection::Target,
};

pub(super) struct Tools;

/// The calls now open, and counts of those that are over. Nested calls are left out.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct ToolsData {
    open: Vec<OpenCall>,
    /// By tool name, then by outcome.
    counts: BTreeMap<String, BTreeMap<String, u64>>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct OpenCall {
    #[schemars(with = "String")]
    call_id: CompactString,
    #[schemars(with = "String")]
    name: CompactString,
    status: ToolStatus,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Tally {
    /// Every card, because a late result can change an outcome that was already counted.
    calls: BTreeMap<SlotId, OpenCall>,
    open: BTreeSet<SlotId>,
    #[serde(with = "crate::stored::pairs")]
    counts: BTreeMap<(CompactString, ToolStatus), u64>,
    /// Calls that were made, and have since been edited away.
    spent: u64,
}

impl Tally {
    /// Every call that was made, whether or not it still has a card.
    pub fn total(&self) -> u64 {
        self.spent.saturating_add(self.calls.len() as u64)
    }

    fn record(&mut self, card: SlotId, call: Option<OpenCall>) {
        if let Some(OpenCall { name, status, .. }) = self.calls.remove(&card)
            && !self.open.remove(&card)
        {
            self.counts.entry((name, status)).and_modify(|count| *count -= 1);
        }
        let Some(call) = call else { return };
        if call.status.is_open() {
            self.open.insert(card);
        } else {
            *self.counts.entry((call.name.clone(), call.status)).or_default() += 1;
        }
        self.calls.insert(card, call);
    }
}

/// Whether the event may begin a card, or change its name or status.
pub(super) fn concerns_cards(event: &Event<'_>) -> bool {
    match event.body {
        Body::ToolArguments { name, .. } => name.is_some() || !event.is_token(),
        Body::ToolStart { .. }
        | Body::ToolRun { .. }
        | Body::ToolResult { .. }
        | Body::ToolState { .. }
        | Body::SubCall { .. }
        | Body::ApprovalAsked { .. }
        | Body::ApprovalDecided { .. }
        | Body::Retract { item: Item::Call, .. }
        | Body::Restore { item: Item::Call, .. }
        | Body::SettledCall { .. }
        | Body::StepEnd
        | Body::TurnEnd { .. } => true,
        _ => false,
    }
}

impl Definition for Tools {
    type State = Tally;
    type Data = ToolsData;

    fn kind(&self) -> &str {
        "tools"
    }

    fn target(&self) -> Target {
        Target::Tools
    }

    fn matches<'e>(&self, event: &Event<'e>) -> Option<Match<'e>> {
        singleton(concerns_cards(event))
    }

    fn start(&self, _: &Event<'_>, _: &Context<'_>) -> Tally {
        Tally::default()
    }

    fn update(&self, state: &mut Tally, event: &Event<'_>, context: &Context<'_>) -> Change {
        match event.body {
            Body::Retract { spent: true, .. } => state.spent = state.spent.saturating_add(1),
            Body::Restore { .. } => state.spent = state.spent.saturating_sub(1),
            _ => {}
        }
        let mut change = Change::NONE;
        for (card, shown) in context.changed::<Tool>() {
            let call = shown.map(|shown| shown.summary()).map(|(id, name, status)| OpenCall {
                call_id: id.into(),
                name: name.into(),
                status,
            });
            if state.calls.get(&card) != call.as_ref() {
                state.record(card, call);
                change = Change::ANY;
            }
        }
        change
    }

    fn view(&self, state: &Tally, _: &mut Lens) -> Option<View<ToolsData>> {
        let mut counts = BTreeMap::<_, BTreeMap<_, _>>::new();
        for ((name, status), count) in state.counts.iter().filter(|(_, count)| **count > 0) {
            let outcome = serde_json::to_value(status).ok()?.as_str()?.to_owned();
            counts.entry(name.to_string()).or_default().insert(outcome, *count);
        }
        let open = state.open.iter().filter_map(|card| state.calls.get(card)).cloned().collect();
        Some(View::new(ToolsData { open, counts }))
    }
}

impl Incremental for Tools {
    const NOT_SETTLED: &[&str] = &["/calls", "/open", "/counts"];

    fn heap_bytes(&self, state: &Tally) -> Option<usize> {
        const BYTES_PER_ENTRY: usize = 160;
        Some((state.calls.len() + state.counts.len()) * BYTES_PER_ENTRY)
    }

    /// Each card is counted again once all are there.
    fn rebuild(&self, state: &mut Tally) {
        *state = Tally { spent: state.spent, ..Tally::default() };
    }
}
