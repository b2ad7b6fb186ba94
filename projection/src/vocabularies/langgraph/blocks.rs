//! The content of one message. A block's words go to its row as they come. The rest of it is put together
//! here, and kept as a note for the history.

use std::collections::BTreeMap;

use compact_str::{CompactString, format_compact};
use foldhash::HashSet;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{
    block::{Block, Sort, WORDS, file_in, holes_of, keep_call},
    hosted,
    merge::set,
    rows::Rows,
    tree::Json,
};
use crate::{
    event::{Delta, RowId, hole},
    ledger::Ledger,
    vocabularies::{
        blocks::Sources,
        content::source,
        json::{filled, items},
    },
};

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Blocks {
    all: Vec<Block>,
    by_key: BTreeMap<CompactString, usize>,
    sources: Sources,
    /// The first block of reasoning.
    reasoning: Option<usize>,
}

impl Blocks {
    /// Adds words that are in no block, such as content that is a string. `note` says where they were.
    pub fn add_words(
        &mut self,
        (key, note): (&str, &str),
        reasoning: bool,
        words: &Delta<'_>,
        rows: &mut Rows,
        ledger: &mut Ledger<'_>,
    ) {
        if words.is_empty() {
            return;
        }
        let is_new = !self.by_key.contains_key(key);
        let at = self.find(key, if reasoning { Sort::Reasoning } else { Sort::Text }, rows, ledger);
        self.all[at].write(words, ledger);
        if is_new && !note.is_empty() {
            self.all[at].rest = json!({ note: key });
            self.save_one(at, rows, ledger);
        }
    }

    /// Makes the next words under this key begin a block.
    pub fn close(&mut self, key: &str) {
        self.by_key.remove(key);
    }

    /// Takes back the open calls that a whole message has neither among its `listed` ones, nor as blocks.
    pub fn drop_unlisted_calls(&self, listed: &[RowId], rows: &mut Rows, ledger: &mut Ledger<'_>) {
        let calls = &mut rows.calls;
        let hosted = self.all.iter().filter(|block| block.sort == Sort::Hosted);
        let hosted = hosted.filter_map(|block| calls.by_id.get(block.rest["id"].as_str()?));
        let kept: HashSet<_> = hosted.chain(listed).copied().collect();
        for (_, row) in calls.by_id.extract_if(.., |_, row| !kept.contains(row)) {
            if ledger.call(row).is_some_and(|call| call.result.is_none()) {
                ledger.withdraw(row);
            }
        }
    }

    /// Says that the member `name` of the `additional_kwargs` only repeats a block of reasoning, if there is one.
    pub fn has_reasoning_of(&mut self, name: &str) -> bool {
        let at = self.reasoning.filter(|_| !self.by_key.contains_key(name));
        let Some(block) = at.and_then(|at| self.all.get_mut(at)) else { return false };
        set(&mut block.rest, "kwarg", name.into());
        block.is_saved = false;
        true
    }

    /// Takes a block, or more of the one with this index. With `is_final`, it is all of one that has streamed.
    pub fn add(
        &mut self,
        index: &str,
        block: &Json<'_>,
        is_final: bool,
        rows: &mut Rows,
        ledger: &mut Ledger<'_>,
    ) {
        let kind = block.get("type").text().unwrap_or_default();
        let kind = kind.trim_end_matches("-delta");
        let sort = Sort::of(kind);
        let key = self.key(index, sort);
        let count = self.all.len();
        let at = self.find(&key, sort, rows, ledger);
        if is_final {
            self.all[at].rest = Value::Null;
        }
        let mut summary = &Json::Null;
        for (name, member) in block.members() {
            let held = &mut self.all[at];
            match &**name {
                "type" | "index" if !held.rest[&**name].is_null() => {}
                "type" => held.note(name, kind.into()),
                "summary" | "content" if held.sort == Sort::Reasoning && member.is_list() => {
                    summary = if member.unread() == "[]" { summary } else { member };
                    held.note(name, json!([]));
                }
                _ => held.add_member(name, member, is_final, ledger),
            }
        }
        if self.all.len() > count {
            self.save_one(at, rows, ledger);
        }
        // Each part of a summary has words of its own, and so is a block that follows this one.
        for (nth, part) in summary.open().items().iter().enumerate() {
            let index = match part.get("index").unread() {
                "" => format_compact!("{key}/{nth}"),
                index => format_compact!("{key}/{index}"),
            };
            self.add(&index, part, is_final, rows, ledger);
        }
    }

    /// Some providers give reasoning, text and a call one index. Words with none go on with the block before,
    /// if that has none either and is of their kind.
    fn key(&self, index: &str, sort: Sort) -> CompactString {
        let mut key = CompactString::from(match sort {
            Sort::Text => "t",
            Sort::Reasoning => "r",
            _ => "",
        });
        if index.is_empty() {
            let last = format_compact!("{key}#{}", self.all.len());
            let goes_on = !key.is_empty() && self.by_key.contains_key(&last);
            return if goes_on { last } else { format_compact!("{key}#{}", self.all.len() + 1) };
        }
        key.push_str(index);
        key
    }

    fn find(&mut self, key: &str, sort: Sort, rows: &mut Rows, ledger: &mut Ledger<'_>) -> usize {
        if let Some(at) = self.by_key.get(key).filter(|at| **at < self.all.len()) {
            return *at;
        }
        let at = self.all.len();
        if let Some(previous) = at.checked_sub(1) {
            self.save_one(previous, rows, ledger);
            self.finish_hosted(previous, rows, ledger);
        }
        let spot = (!matches!(sort, Sort::Call | Sort::Hosted)).then(|| rows.next_slot(ledger));
        self.reasoning = self.reasoning.or((sort == Sort::Reasoning).then_some(at));
        self.all.push(Block { sort, spot, has_words: false, rest: Value::Null, is_saved: false });
        self.by_key.insert(key.into(), at);
        at
    }

    /// Brings the notes, files and sources up to date. With `is_whole`, no block will have more.
    pub fn save(&mut self, is_whole: bool, rows: &mut Rows, ledger: &mut Ledger<'_>) {
        (0..self.all.len()).for_each(|at| self.save_one(at, rows, ledger));
        if let Some(last) = self.all.len().checked_sub(1).filter(|_| is_whole) {
            self.finish_hosted(last, rows, ledger);
        }
    }

    fn finish_hosted(&mut self, at: usize, rows: &mut Rows, ledger: &mut Ledger<'_>) {
        let block = &mut self.all[at];
        if block.sort == Sort::Hosted {
            hosted::finish(&block.rest, &mut block.spot, rows, ledger);
        }
    }

    fn save_one(&mut self, at: usize, rows: &mut Rows, ledger: &mut Ledger<'_>) {
        let block = &mut self.all[at];
        if std::mem::replace(&mut block.is_saved, true) || block.rest.is_null() {
            return;
        }
        let rest = &block.rest;
        match (block.sort, block.spot.clone()) {
            (Sort::Hosted, _) => hosted::start(rest, rows, ledger),
            (Sort::Call, _) => {
                let id = filled(&rest["call_id"]).or(filled(&rest["id"]));
                match id.and_then(|id| rows.calls.by_id.get(id)) {
                    Some(row) => keep_call(*row, rest, ledger),
                    None => block.is_saved = false,
                }
            }
            (Sort::Other, Some(spot)) => {
                let file = file_in(rest);
                file.iter().for_each(|file| ledger.attach(spot.row, spot.slot, false, file));
                ledger.keep(spot, rest, &holes_of(file.as_ref()));
            }
            (_, Some(spot)) => {
                ledger.keep(spot, rest, &[(hole::TEXT, WORDS)]);
                let citations = ["annotations", "citations"].iter().flat_map(|it| items(&rest[it]));
                let sources = citations.map(|it| source(it.get("value").unwrap_or(it)));
                for source in
                    sources.filter(|it| it.url.is_some() || it.name.is_some() || it.id.is_some())
                {
                    if self.sources.insert(&source) {
                        let spot = rows.next_slot(ledger);
                        ledger.attach(spot.row, spot.slot, false, &source);
                    }
                }
            }
            (_, None) => {}
        }
    }
}
