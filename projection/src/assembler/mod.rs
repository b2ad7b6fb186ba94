//! Routes events to definitions, and owns their contexts: identity, state and publication.

mod allowance;
mod change;
mod definition;
mod edit;
mod editor;
mod erased;
mod incremental;
mod keys;
mod kinds;
mod lens;
mod measure;
mod message_edits;
mod message_nodes;
mod messages;
mod nodes;
mod others;
mod persist;
mod removal;
mod renderings;
mod settled;
mod sink;
mod slot;
mod store;
mod trails;
mod watcher;

use std::{
    collections::BTreeMap,
    panic::{AssertUnwindSafe, catch_unwind},
};

use serde::{Deserialize, Serialize};

pub(crate) use self::{
    allowance::Allowance,
    edit::{Edit, Path, loses_member},
    editor::{Editor, Edits, Listener, Subject},
    erased::State,
    incremental::Incremental,
    kinds::{Kind, Kinds, MESSAGE_KIND},
    lens::ShownAttachment,
    messages::{MessageId, StandIn},
    persist::Saved,
    renderings::Rendering,
    slot::{Owner, Slot, SlotId},
    store::Store,
    trails::Trails,
    watcher::Watcher,
};
use self::{change::Effect, watcher::Watchers};
pub use self::{
    change::{Change, Publication},
    definition::{Context, Definition, Match},
    kinds::DuplicateKind,
    lens::{Lens, View},
};
use crate::{
    conversation::{Order, RunId},
    event::{Body, Event, RowId, Token},
    run::Runs,
    selection::Target,
};

#[derive(Clone, Default, Serialize, Deserialize)]
struct Marks {
    /// Counts events and notices about the log. Cursors and feeds refer to it.
    revision: u64,
    /// The first context of each turn that is open or may resume, by its id.
    turns: BTreeMap<u64, SlotId>,
    /// The turn that ended last, and the first context after that.
    ended: (Option<u64>, SlotId),
    /// The last revision at which a chat context was removed.
    last_removal: u64,
    allowance: Allowance,
    /// The memory of the store's `meta`.
    meta_bytes: usize,
}

pub(crate) struct Assembler<W> {
    pub store: Store,
    pub watchers: Watchers<W>,
    marks: Marks,
    /// The contexts that the current event has changed.
    changed: Vec<SlotId>,
    panicked: Option<String>,
    sizes: measure::Sizes,
    /// Only a fold that is to be settled has them.
    pub trails: Option<Trails>,
}

impl<W: Watcher> Assembler<W> {
    pub fn new(store: Store) -> Self {
        Self {
            store,
            watchers: Watchers::new(),
            marks: Marks::default(),
            changed: Vec::new(),
            panicked: None,
            sizes: measure::Sizes::default(),
            trails: None,
        }
    }

    pub fn revision(&self) -> u64 {
        self.marks.revision
    }

    pub fn begin_revision(&mut self) {
        self.marks.revision += 1;
    }

    /// The last revision at which a chat context was removed.
    pub fn last_removal(&self) -> u64 {
        self.marks.last_removal
    }

    /// The kind of a definition that has panicked since the last call.
    pub fn take_panicked(&mut self) -> Option<String> {
        self.panicked.take()
    }

    /// An estimate of its memory, and its watchers'.
    pub fn measure(&mut self) -> usize {
        self.sizes.measure(&self.store)
            + self.store.messages.bytes()
            + self.marks.meta_bytes
            + self.trails.as_ref().map_or(0, Trails::bytes)
            + self.watchers.all.iter().map(Watcher::bytes).sum::<usize>()
    }

    /// Offers the event to every definition, and says whether any took it.
    fn dispatch(&mut self, event: &Event<'_>, runs: &Runs, order: &mut Order) -> bool {
        if let (Body::TurnStart | Body::TurnResumed, Some(turn)) = (&event.body, event.turn_id) {
            self.marks.turns.entry(turn).or_insert(self.store.slots.len());
            self.marks.ended.0.take_if(|ended| *ended == turn);
        }
        self.changed.clear();
        match (&event.body, event.row) {
            (Body::Restore { .. }, Some(row)) => {
                self.store.anchor_of_row(row).into_iter().for_each(|anchor| self.bring_back(anchor))
            }
            (Body::SettledCall { .. }, Some(row)) => self.changed.extend(self.store.of_row(row)),
            _ => {}
        }
        let mut claimed = false;
        let token = event.token();
        for nth in 0.. {
            let Some(definition) = self.store.kinds.reader(nth, token) else { break };
            let offer = || {
                let matched = self.store.kinds.definition(definition).matches(event);
                matched.map(|matched| self.route(definition, matched, event, runs, order)).is_some()
            };
            match catch_unwind(AssertUnwindSafe(offer)) {
                Ok(matched) => claimed |= matched,
                Err(_) => self.note_panic(definition),
            }
        }
        if let Body::TurnEnd { .. } = event.body {
            let earlier =
                std::mem::replace(&mut self.marks.ended, (event.turn_id, self.store.slots.len())).0;
            earlier.filter(|_| earlier != event.turn_id).map(|turn| self.marks.turns.remove(&turn));
        }
        if self.marks.allowance.take_notice() {
            let body = Body::Advisory { text: Allowance::NOTICE };
            self.dispatch(&Event { body, row: None, ..*event }, runs, order);
        }
        claimed
    }

    fn route(
        &mut self,
        definition: usize,
        matched: Match<'_>,
        event: &Event<'_>,
        runs: &Runs,
        order: &mut Order,
    ) {
        let store = &self.store;
        let row = event.row.filter(|_| store.kinds.all()[definition].shows_rows);
        let find = |id: &str| match row {
            Some(row) => {
                store.of_row(row).filter(|slot| store.slots[*slot].definition == definition)
            }
            None => self.find(definition, id, matches!(matched, Match::Start(_)), runs),
        };
        let slot = match &matched {
            _ if row == Some(RowId::DISCARDED) => None,
            Match::Start(id) => {
                let going_on = find(id).filter(|slot| row.is_some() || !store.is_finished(*slot));
                going_on.or_else(|| Some(self.start(definition, id, row, event, runs, order)))
            }
            Match::Update(id) => {
                find(id).or_else(|| Some(self.start(definition, id, row, event, runs, order)))
            }
            Match::Known(id) => find(id),
            Match::Unfinished => {
                let is_ending = matches!(
                    event.body,
                    Body::TurnEnd { .. } | Body::LaneEnd { .. } | Body::StepEnd
                );
                let slots = store.indexes[definition].unfinished.iter().copied();
                let slots: Vec<_> = slots
                    .filter(|slot| !is_ending || ends_with(store.slots[*slot].run, runs))
                    .collect();
                return slots.into_iter().for_each(|slot| self.update(slot, event));
            }
            Match::Remove(id) => {
                let is_kept =
                    row.is_some() && matches!(event.body, Body::Retract { kept: true, .. });
                return find(id).into_iter().for_each(|slot| self.remove(slot, is_kept));
            }
        };
        if let Some(slot) = slot {
            self.update(slot, event);
        }
    }

    /// The latest context with this id. For a built-in kind of the chat, an id is its run's own, though
    /// a job that writes to the main run may give news of anybody's.
    fn find(&self, definition: usize, id: &str, is_start: bool, runs: &Runs) -> Option<SlotId> {
        /// Enough for every run and lane to have a few.
        const MOST_COMPARED: usize = 1024;
        let (Store { slots, states, kinds, indexes, .. }, run) = (&self.store, runs.current.id);
        let mut found = indexes[definition].latest.get(id).copied()?;
        // The latest may have left in a switch that brought back an earlier one.
        if states[found].is_none() {
            let mut open = indexes[definition].unfinished.iter().rev().take(MOST_COMPARED);
            found = open.find(|it| *slots[**it].id == *id).copied().unwrap_or(found);
        }
        let Slot { target, run: its_run, .. } = slots[found];
        if !its_run.is_same(run) && target == Target::Chat && kinds.is_built_in(definition) {
            let mut recent = indexes[definition].all.iter().rev().take(MOST_COMPARED).copied();
            let own = recent.find(|it| slots[*it].run.is_same(run) && *slots[*it].id == *id);
            let may_borrow = ends_with(its_run, runs) || (!run.is_side && !is_start);
            found = own.or(may_borrow.then_some(found))?;
        }
        states[found].is_some().then_some(found)
    }

    fn start(
        &mut self,
        definition: usize,
        id: &str,
        row: Option<RowId>,
        event: &Event<'_>,
        runs: &Runs,
        order: &mut Order,
    ) -> SlotId {
        let erased = self.store.kinds.definition(definition);
        let (target, publication) = (erased.target(), erased.publication(event));
        let state = erased.start(event, &self.context(target, event));
        let earlier = self.store.indexes[definition].latest.get(id);
        let (revision, is_chat) = (self.revision(), target == Target::Chat);
        let owner = match row {
            Some(row) => Owner::Row(row),
            None if is_chat && !event.is_flaw() => {
                Owner::Conversation { turn: event.turn_id.unwrap_or(0) }
            }
            None => Owner::Session,
        };
        let slot = Slot {
            definition,
            target,
            id: id.into(),
            reuse: earlier.map_or(0, |earlier| self.store.slots[*earlier].reuse + 1),
            owner,
            message: event.message_id.filter(|_| is_chat).map(Into::into),
            turn: event.turn,
            step: event.step,
            names: event
                .subagent
                .or(event.lane)
                .map(|_| [event.subagent, event.lane].map(|it| it.map(Into::into)).into()),
            run: runs.current.id,
            anchor: if is_chat { order.push(owner.place()) } else { order.next() },
            at: event.at().filter(|_| is_chat),
            has_file: false,
            born: revision,
            changed: revision,
            moved: 0,
        };
        let slot = self.store.insert(slot, Some(state));
        self.begin_trail(slot, Vec::new());
        self.watchers.of(target).for_each(|watcher| watcher.born(slot));
        self.did_change(slot, Effect::Any, publication);
        slot
    }

    fn update(&mut self, slot: SlotId, event: &Event<'_>) {
        self.sizes.outdate(slot);
        if let Some(trails) = &mut self.trails {
            trails.follow(slot, event);
        }
        if self.watchers.of(Target::Model).next().is_some() {
            match event.token() {
                // A message has no reply that is still being written.
                Some(Token::Reply) if !self.store.is_finished(slot) => {}
                Some(_) => self.warn_of_messages(slot, Publication::Frame),
                None => self.warn_of_messages(slot, Publication::Immediate),
            }
        }
        if !self.edit(slot, event) {
            self.update_whole(slot, event);
        }
    }

    /// Lets the definition fold the event and describe the change, and says whether it did.
    fn edit(&mut self, slot: SlotId, event: &Event<'_>) -> bool {
        let Store { kinds, slots, states, .. } = &mut self.store;
        let Slot { definition, target, anchor, .. } = slots[slot];
        let (Some(kind), Some(state)) = (&kinds.all()[definition].incremental, &mut states[slot])
        else {
            return false;
        };
        let allowance = &mut self.marks.allowance;
        let mut editor = Editor::new(&mut self.watchers, allowance, slot, target, anchor);
        if !kind.edit(state, event, &mut editor) {
            return false;
        }
        if editor.has_changed {
            self.note_change(slot);
        }
        if !event.is_token() || self.store.slots[slot].born == self.marks.revision {
            self.store.reindex(slot);
        }
        true
    }

    /// Folds the event, and leaves it to the watchers to find out what changed.
    fn update_whole(&mut self, slot: SlotId, event: &Event<'_>) {
        self.will_change(slot);
        self.store.slots[slot].has_file |= event.attachments().iter().any(Lens::cuts);
        let Some(mut state) = self.store.states[slot].take() else { return };
        let definition = self.store.definition(slot);
        let context = self.context(self.store.slots[slot].target, event);
        // Caught here as well, so that the state goes back and the node survives.
        let outcome = catch_unwind(AssertUnwindSafe(|| {
            (definition.update(&mut state, event, &context).0, definition.publication(event))
        }));
        self.store.states[slot] = Some(state);
        let (effect, publication) = outcome.unwrap_or_else(|_| {
            self.note_panic(self.store.slots[slot].definition);
            (Effect::Any, Publication::Immediate)
        });
        self.did_change(slot, effect, publication);
        self.store.reindex(slot);
    }

    fn context<'a>(&'a self, target: Target, event: &'a Event<'a>) -> Context<'a> {
        let turn_began = event.turn_id.and_then(|turn| self.marks.turns.get(&turn));
        Context {
            others: &self.store,
            watched: &self.watchers.selections,
            target,
            event,
            turn_began: turn_began.copied().unwrap_or(self.marks.ended.1),
            changed: &self.changed,
        }
    }

    fn will_change(&mut self, slot: SlotId) {
        let target = self.store.slots[slot].target;
        self.watchers.of(target).for_each(|watcher| watcher.will_change(slot, &self.store));
    }

    fn did_change(&mut self, slot: SlotId, effect: Effect, publication: Publication) {
        match effect {
            Effect::None => return,
            Effect::Any => {
                let target = self.store.slots[slot].target;
                self.watchers.of(target).for_each(|watcher| watcher.changed(slot, publication));
            }
            Effect::Appended(appends) => {
                for (watcher, append) in self.watchers.all.iter_mut().zip(appends) {
                    if let Some((pointer, text)) = append {
                        watcher.appended(slot, pointer, text, publication);
                    }
                }
            }
        }
        self.note_change(slot);
    }

    #[inline]
    fn note_change(&mut self, slot: SlotId) {
        self.store.renderings.forget(slot);
        self.store.slots[slot].changed = self.marks.revision;
        self.changed.push(slot);
    }

    fn note_panic(&mut self, definition: usize) {
        self.panicked = Some(self.store.kinds.definition(definition).kind().into());
    }
}

/// Whether an ending in the current run is for what began in `run`.
fn ends_with(run: RunId, runs: &Runs) -> bool {
    runs.heir_of(run) == runs.current.id
}
