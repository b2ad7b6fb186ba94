//! A tool card: one call, from its first streamed argument to its outcome, with the calls under it.

mod call;

use serde::{Deserialize, Serialize};

use self::call::{Call, ToolData};
use crate::{
    assembler::{Change, Context, Definition, Lens, Match, View},
    event::{Body, Event, Item, ToolStatus},
};

/// Calls nested deeper than this are shown at this depth, so that clients can parse the card.
const DEEPEST: usize = 48;

pub(super) struct Tool;

#[derive(Serialize, Deserialize)]
pub(super) struct Card {
    root: Call,
    /// In order of arrival, each with its depth and its parent's index; `None` is the root.
    nested: Vec<(Call, usize, Option<usize>)>,
}

impl Card {
    /// The root's id, name and status.
    pub fn summary(&self) -> (&str, &str, ToolStatus) {
        (&self.root.id, &self.root.name, self.root.status)
    }

    fn nested(&mut self, id: &str, parent: &str) -> &mut Call {
        let find = |id: &str| self.nested.iter().rposition(|(call, ..)| call.id == id);
        let index = find(id).unwrap_or(self.nested.len());
        if index == self.nested.len() {
            let (depth, parent) = match find(parent).map(|index| (index, &self.nested[index])) {
                Some((_, (_, DEEPEST, grandparent))) => (DEEPEST, *grandparent),
                Some((index, (_, depth, _))) => (depth + 1, Some(index)),
                None => (1, None),
            };
            self.nested.push((Call::new(id), depth, parent));
        }
        &mut self.nested[index].0
    }

    fn show(
        &self,
        index: Option<usize>,
        children: &[Vec<usize>],
        pointer: &str,
        lens: &mut Lens,
    ) -> ToolData {
        let call = index.map_or(&self.root, |index| &self.nested[index].0);
        let below = children[index.map_or(0, |index| index + 1)].iter().enumerate();
        let show = |(place, child): (usize, &usize)| {
            self.show(Some(*child), children, &format!("{pointer}/subCalls/{place}"), lens)
        };
        let sub_calls = below.map(show).collect();
        call.show(sub_calls, pointer, lens)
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
        Card { root, nested: Vec::new() }
    }

    fn update(&self, card: &mut Card, event: &Event<'_>, _: &Context<'_>) -> Change {
        let changed = match event.body {
            Body::ToolStart { name, .. } => card.root.begin(name),
            Body::ToolArguments { name, write, .. } => card.root.write(name, write),
            Body::ToolTitle { title, .. } => {
                return Change::assign(&mut card.root.title, Some(title.into()));
            }
            Body::ToolRun { .. } => card.root.run(),
            Body::ToolResult { status, output, .. } => card.root.settle(status, output),
            Body::SubCall { parent, id, name, arguments, status, output, .. } => {
                card.nested(id, parent).dispatch(name, arguments, status, output)
            }
            Body::ToolState { id, nested: true, status } => card.nested(id, "").enter(status),
            Body::ToolState { status, .. } => card.root.enter(status),
            _ => false,
        };
        Change::when(changed)
    }

    fn is_finished(&self, card: &Card) -> bool {
        !card.root.status.is_open() && card.nested.iter().all(|(call, ..)| !call.status.is_open())
    }

    fn view(&self, card: &Card, lens: &mut Lens) -> Option<View<ToolData>> {
        let mut children = vec![Vec::new(); card.nested.len() + 1];
        for (index, (_, _, parent)) in card.nested.iter().enumerate() {
            children[parent.map_or(0, |parent| parent + 1)].push(index);
        }
        Some(View::new(card.show(None, &children, "/data", lens)))
    }
}
