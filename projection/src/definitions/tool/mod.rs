//! A tool card: one call, from its first streamed argument to its outcome, with the calls under it.

mod call;
mod nested;

use serde::{Deserialize, Serialize};

pub(crate) use self::call::Call;
use self::{call::ToolData, nested::Nested};
use crate::{
    assembler::{Change, Context, Definition, Editor, Incremental, Lens, Match, View},
    event::{Body, Event, Item, ToolStatus},
};

pub(crate) struct Tool;

#[derive(Serialize, Deserialize)]
pub(crate) struct Card {
    pub root: Call,
    /// Few cards have any.
    #[serde(skip_serializing_if = "Option::is_none")]
    nested: Option<Box<Nested>>,
}

impl Card {
    /// The root's id, name and status.
    pub fn summary(&self) -> (&str, &str, ToolStatus) {
        (&self.root.id, &self.root.name, self.root.status)
    }
}

impl Definition for Tool {
    type State = Card;
    type Data = ToolData;

    fn kind(&self) -> &str {
        "tool"
    }

    fn matches<'e>(&self, event: &Event<'e>) -> Option<Match<'e>> {
        match event.body {
            Body::ToolStart { id, .. } => Some(Match::Start(id.into())),
            Body::ToolArguments { id, .. }
            | Body::ToolResult { id, .. }
            | Body::SubCall { root: id, .. } => Some(Match::Update(id.into())),
            Body::ToolRun { id } | Body::ToolState { id, .. } | Body::ToolTitle { id, .. } => {
                Some(Match::Known(id.into()))
            }
            Body::Retract { item: Item::Call, id, .. } => Some(Match::Remove(id.into())),
            _ => None,
        }
    }

    fn start(&self, event: &Event<'_>, _: &Context<'_>) -> Card {
        let mut root = match self.matches(event) {
            Some(Match::Start(id) | Match::Update(id)) => Call::new(&id),
            _ => Call::new(""),
        };
        if let Body::SubCall { .. } = event.body {
            root.run();
        }
        Card { root, nested: None }
    }

    fn update(&self, card: &mut Card, event: &Event<'_>, _: &Context<'_>) -> Change {
        let changed = match event.body {
            Body::ToolStart { name, .. } => card.root.begin(name),
            Body::ToolArguments { name, write, verbatim, .. } => {
                card.root.write(name, write, verbatim)
            }
            Body::ToolTitle { title, .. } => {
                return Change::assign(&mut card.root.title, Some(title.into()));
            }
            Body::ToolRun { .. } => card.root.run(),
            Body::ToolResult { status, output, .. } => card.root.settle(status, output),
            Body::SubCall { .. } | Body::ToolState { nested: true, .. } => {
                card.nested.get_or_insert_default().update(&event.body)
            }
            Body::ToolState { status, .. } => card.root.enter(status),
            _ => false,
        };
        Change::when(changed)
    }

    fn is_finished(&self, card: &Card) -> bool {
        !card.root.status.is_open() && card.nested.as_ref().is_none_or(|nested| nested.are_over())
    }

    fn view(&self, card: &Card, lens: &mut Lens) -> Option<View<ToolData>> {
        let sub_calls = card.nested.as_ref().map(|nested| nested.show(lens)).unwrap_or_default();
        Some(View::new(card.root.show(sub_calls, "/data", lens)))
    }
}

impl Incremental for Tool {
    const NOT_SETTLED: &[&str] =
        &["/nested/by_id", "/nested/top", "/nested/open", "/nested/text_bytes"];

    fn edit(&self, card: &mut Card, event: &Event<'_>, editor: &mut Editor<'_>) -> bool {
        match event.body {
            Body::ToolArguments { name, write, .. } => {
                card.root.append_arguments(name, write, editor)
            }
            Body::ToolResult { status, output, .. } => {
                card.root.append_output(status, output, editor)
            }
            Body::SubCall { .. } | Body::ToolState { nested: true, .. } => {
                card.nested.get_or_insert_default().edit(&event.body, editor)
            }
            _ => false,
        }
    }

    fn heap_bytes(&self, card: &Card) -> Option<usize> {
        let nested = card.nested.as_ref().map_or(0, |nested| nested.heap_bytes());
        Some(size_of::<Card>() + card.root.heap_bytes() + nested)
    }

    fn rebuild(&self, card: &mut Card) {
        card.nested.iter_mut().for_each(|nested| nested.rebuild());
    }
}
