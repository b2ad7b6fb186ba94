//! One message of the model's, written from chunks, from version 3's events, or whole.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::{
    blocks::Blocks,
    ending,
    merge::{copy, merge, merge_member, set},
    message::Message,
    rows::Rows,
    tree::Json,
};
use crate::{
    conversation::Spot,
    event::{Delta, RowId, TurnOutcome, Usage},
    ledger::{Ledger, Tense},
    vocabularies::{
        json::filled,
        think::{Piece, Think},
    },
};

/// The `additional_kwargs` that hold words, and whether those are reasoning.
const WORDS: [(&str, bool); 3] =
    [("reasoning_content", true), ("reasoning", true), ("refusal", false)];

/// The empty key. Unlike "", it points at real memory, which makes it much quicker to compare on some processors.
const NO_INDEX: &str = " ".split_at(0).0;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Reply {
    /// What its deltas are known by.
    pub key: String,
    pub turn: u64,
    pub subagent: Option<String>,
    /// The graph that writes it, and the number of that graph's step.
    pub step: (String, String),
    pub has_ended: bool,
    /// It has been given whole.
    pub is_whole: bool,
    pub rows: Rows,
    blocks: Blocks,
    think: Think,
    /// Its members other than its content and calls.
    rest: Value,
    /// A hash of the latest `response_metadata`, which nearly every chunk repeats.
    metadata: u64,
    counted: Usage,
    /// It is being written anew, and its tokens were counted the first time.
    pub is_counted: bool,
}

/// Whether a chunk adds anything that a viewer sees.
pub(super) fn has_output(chunk: &Message<'_>) -> bool {
    let is_filled = |json: &Json<'_>| {
        !json.unread().is_empty() && !matches!(json.unread(), "\"\"" | "[]" | "{}")
    };
    is_filled(chunk.content())
        || ["tool_call_chunks", "additional_kwargs"]
            .iter()
            .any(|it| is_filled(chunk.fields.get(it)))
}

impl Reply {
    pub fn new(key: &str, id: Option<&str>, subagent: Option<String>, ledger: &Ledger<'_>) -> Self {
        let mut reply =
            Self { key: key.into(), turn: ledger.turn_id(), subagent, ..Self::default() };
        reply.rows.id = id.map(Into::into);
        reply
    }

    pub fn is_current(&self, ledger: &Ledger<'_>) -> bool {
        ledger.is_turn_open() && self.turn == ledger.turn_id()
    }

    pub fn has_usage(&self) -> bool {
        self.rest["usage_metadata"].is_object()
    }

    /// Takes a chunk, and says whether it ends the reply.
    pub fn add_chunk(&mut self, chunk: &Message<'_>, ledger: &mut Ledger<'_>) -> bool {
        let fields = &chunk.fields;
        self.add_content(chunk, false, ledger);
        for piece in fields.get("tool_call_chunks").open().items() {
            self.rows.add_piece(piece.get("index").unread(), piece, ledger);
        }
        copy(&mut self.rest, fields, &["name"]);
        let usage = fields.get("usage_metadata");
        if !usage.is_null() {
            merge(&mut self.rest["usage_metadata"], usage.value());
        }
        let metadata = fields.get("response_metadata");
        let has_reason = self.add_metadata(metadata) && ending::reason(&metadata.value()).is_some();
        // JavaScript marks no last chunk, but the tokens come after all else.
        let is_count = !usage.is_null() && self.rows.first.is_some() && !has_output(chunk);
        has_reason || is_count || !fields.get("chunk_position").is_null()
    }

    /// Takes one of version 3's events, and says whether it ends the reply.
    pub fn add_event(&mut self, event: &str, news: &Json<'_>, ledger: &mut Ledger<'_>) -> bool {
        let (index, block) = (news.get("index").unread(), news.any(&["delta", "content"]).open());
        let kind = block.get("type").text().unwrap_or_default();
        let is_final = event == "content-block-finish";
        let is_call = matches!(&*kind, "tool-call-delta" | "tool_call_chunk" | "tool_call");
        if is_call && !(is_final && block.get("args").delta().is_some()) {
            self.rows.add_piece(index, &block, ledger);
        }
        // The block that finishes has all that the last three bring.
        if !matches!(&*kind, "" | "block-delta" | "data-delta" | "tool-call-delta") {
            self.blocks.add(index, &block, is_final, &mut self.rows, ledger);
        }
        if !news.get("usage").is_null() {
            set(&mut self.rest, "usage_metadata", news.get("usage").value());
        }
        if event != "message-finish" {
            return false;
        }
        self.add_extras(news.get("additional_kwargs"), ledger);
        self.add_metadata(news.any(&["metadata", "responseMetadata"]));
        let metadata = &mut self.rest["response_metadata"];
        set(metadata, "output_version", "v1".into());
        if let Some(reason) = news.any(&["finish_reason", "finishReason", "reason"]).text() {
            set(metadata, "finish_reason", reason.into());
        }
        set(&mut self.rest, "content", json!([]));
        true
    }

    /// Takes the whole message in place of whatever it had, and gives the rows of its calls.
    pub fn take_whole(&mut self, message: &Message<'_>, ledger: &mut Ledger<'_>) -> Vec<RowId> {
        let usage = self.rest["usage_metadata"].take();
        (self.blocks, self.think, self.metadata) = (Blocks::default(), Think::default(), 0);
        self.rest = if usage.is_null() { usage } else { json!({ "usage_metadata": usage }) };
        self.rows.clear(ledger);
        self.add_content(message, true, ledger);
        let cards = self.rows.take_calls(&message.fields, ledger);
        self.blocks.drop_unlisted_calls(&cards, &mut self.rows, ledger);
        copy(&mut self.rest, &message.fields, &["name", "usage_metadata"]);
        self.add_metadata(message.fields.get("response_metadata"));
        // A message with nothing in it needs a row too, or it would be new each time that it is listed.
        if self.rows.first.is_none() {
            self.rows.next_slot(ledger);
        }
        (self.is_whole, self.has_ended) = (true, false);
        cards
    }

    fn add_content(&mut self, message: &Message<'_>, is_whole: bool, ledger: &mut Ledger<'_>) {
        let (content, extras) = (message.content(), message.fields.get("additional_kwargs"));
        if let Some(text) = content.delta() {
            self.add_extras(extras, ledger);
            return self.read_text(Some(&text), ledger);
        }
        let blocks = content.open();
        // Reasoning comes first, wherever it is.
        let first = blocks.items().first().and_then(|block| block.get("type").text());
        let has_reasoning = first.is_some_and(|kind| kind == "reasoning" || kind == "thinking");
        if !has_reasoning {
            self.add_extras(extras, ledger);
        }
        if content.is_list() && self.rest["content"].is_null() {
            set(&mut self.rest, "content", json!([]));
        }
        let mut place = itoa::Buffer::new();
        for (nth, block) in blocks.items().iter().enumerate() {
            let index = if is_whole { place.format(nth) } else { block.get("index").unread() };
            match block.delta() {
                Some(text) => {
                    self.blocks.add_words((index, ""), false, &text, &mut self.rows, ledger)
                }
                None => self.blocks.add(index, block, false, &mut self.rows, ledger),
            }
        }
        if has_reasoning {
            self.add_extras(extras, ledger);
        }
    }

    /// Takes content that is a string or, with `None`, its end.
    fn read_text(&mut self, text: Option<&Delta<'_>>, ledger: &mut Ledger<'_>) {
        let (blocks, rows) = (&mut self.blocks, &mut self.rows);
        let mut take = |piece: Piece<'_>| match piece {
            Piece::Text(words) => blocks.add_words((NO_INDEX, ""), false, words, rows, ledger),
            Piece::Reasoning(words) => {
                blocks.add_words(("think", "tag"), true, words, rows, ledger)
            }
            Piece::Opened => blocks.close(NO_INDEX),
        };
        match text {
            Some(text) => self.think.read(text, &mut take),
            None => self.think.flush(&mut take),
        }
    }

    fn add_extras(&mut self, extras: &Json<'_>, ledger: &mut Ledger<'_>) {
        for (name, member) in extras.open().members() {
            let words = WORDS.iter().find(|(it, _)| *it == &**name).zip(member.delta());
            match words {
                Some(((name, true), _)) if self.blocks.has_reasoning_of(name) => {}
                Some(((name, reasoning), words)) => {
                    self.blocks.add_words(
                        (name, "kwarg"),
                        *reasoning,
                        &words,
                        &mut self.rows,
                        ledger,
                    );
                }
                // JavaScript repeats the calls here.
                None if &**name == "tool_calls" => {}
                None => merge_member(&mut self.rest["additional_kwargs"], name, member.value()),
            }
        }
    }

    /// Says whether it is news.
    fn add_metadata(&mut self, metadata: &Json<'_>) -> bool {
        let hash = xxh3_64(metadata.unread().as_bytes());
        if std::mem::replace(&mut self.metadata, hash) == hash {
            return false;
        }
        for (name, member) in metadata.open().members() {
            let is_held = || !self.rest["response_metadata"][&**name].is_null();
            if &**name != "headers" && !(member.is_null() && is_held()) {
                set(&mut self.rest["response_metadata"], name, member.value());
            }
        }
        true
    }

    /// How it ends its turn if it is the last, unless that is as usual.
    pub fn outcome(&self) -> Option<TurnOutcome> {
        ending::outcome(&self.rest["response_metadata"])
    }

    /// Ends it as complete for now. More of it would open it again.
    pub fn end(&mut self, ledger: &mut Ledger<'_>) {
        self.has_ended = true;
        self.save(ledger);
        self.rows.finish_calls(self.is_whole || self.outcome().is_none(), ledger);
        self.rows.end(ledger);
    }

    /// Tells the ledger all that has been held back.
    pub fn save(&mut self, ledger: &mut Ledger<'_>) {
        ledger.set_subagent(self.subagent.as_deref());
        self.read_text(None, ledger);
        self.blocks.save(self.has_ended, &mut self.rows, ledger);
        if let Some(first) = self.rows.first.filter(|_| !self.rest.is_null()) {
            ledger.keep(Spot::new(first, Spot::WHOLE), &self.rest, &[]);
        }
        for (row, _) in &self.rows.replies {
            ledger.set_speaker(*row, filled(&self.rest["name"]));
        }
        if !self.is_counted && ledger.entry.tense == Tense::Live {
            let metadata = &self.rest["response_metadata"];
            ledger.report_model(filled(&metadata["model_name"]).or(filled(&metadata["model"])));
            self.count(ledger);
        }
    }

    fn count(&mut self, ledger: &mut Ledger<'_>) {
        let mut more = ending::usage(&self.rest["usage_metadata"]);
        more.revise(self.counted, Usage::default());
        if more != Usage::default() {
            self.counted += more;
            // One event may count several replies, and none takes the place of another.
            let row = self.rows.first.unwrap_or_default().0;
            let request = xxh3_64_with_seed(&(row as u64).to_le_bytes(), ledger.position());
            ledger.count_usage(Some(request), more);
        }
    }
}
