//! Text. Chunks have no start or end, so a block ends where the kind or the message changes.

use foldhash::HashMap;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    event::{Attachment, Delta, RowId, Write},
    ledger::{Ledger, Prompt},
    vocabularies::{
        blocks::{Block, Blocks, MOST_PER_REPLY},
        content::{attachments_of, text_of},
    },
};

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Messages {
    main: Blocks,
    subagents: HashMap<String, Blocks>,
    /// The blocks of this run's messages, by id. Version 2 may give a message again, whole.
    written: HashMap<String, Vec<Block>>,
    run: u64,
    /// The latest prompt that came from the agent.
    replayed: Option<Replayed>,
}

#[derive(Serialize, Deserialize)]
struct Replayed {
    row: RowId,
    id: Option<String>,
    text: String,
    attachments: Vec<Attachment>,
    chunks: u64,
}

impl Messages {
    pub fn append(
        &mut self,
        subagent: Option<&str>,
        id: Option<&str>,
        reasoning: bool,
        delta: &Delta<'_>,
        ledger: &mut Ledger<'_>,
    ) {
        let blocks = self.of_message(subagent, id, ledger);
        let before = blocks.latest();
        blocks.append(reasoning, delta, ledger);
        if !ledger.is_turn_open() && subagent.is_none() {
            blocks.rest(ledger);
        }
        if let (Some(id), Some(block)) =
            (id, blocks.latest().filter(|block| Some(*block) != before))
        {
            self.written.entry(id.into()).or_default().push(block);
        }
    }

    /// Adds blocks of any type or, with `replaces`, gives them as the whole message.
    pub fn add(
        &mut self,
        subagent: Option<&str>,
        id: Option<&str>,
        reasoning: bool,
        (content, replaces): (&Value, bool),
        ledger: &mut Ledger<'_>,
    ) {
        self.of_message(subagent, id, ledger);
        let text = text_of(content, "");
        let earlier = id.filter(|_| replaces).and_then(|id| self.written.get(id));
        let mut earlier =
            earlier.into_iter().flatten().filter(|block| block.reasoning == reasoning);
        if let Some(first) = earlier.next() {
            first.write(Write::Replace(&text), ledger);
            return earlier.for_each(|block| block.write(Write::Replace(""), ledger));
        }
        self.append(subagent, id, reasoning, &text.as_str().into(), ledger);
        let blocks = self.of_message(subagent, id, ledger);
        for attachment in attachments_of(content) {
            blocks.attach(&attachment, reasoning, ledger);
            blocks.close();
        }
    }

    /// Ends an agent's reply, so that its next text begins another.
    pub fn seal(&mut self, subagent: Option<&str>, ledger: &mut Ledger<'_>) {
        self.of(subagent).seal(ledger);
    }

    /// Takes the user's words as the agent gives them: history that it replays, or an echo.
    pub fn replay(
        &mut self,
        id: Option<&str>,
        (content, replaces): (&Value, bool),
        is_prompted: bool,
        ledger: &mut Ledger<'_>,
    ) {
        let (text, attachments) = (text_of(content, "\n"), attachments_of(content));
        let unanswered = ledger.unanswered_prompt();
        let goes_on = |it: &Replayed| {
            Some(it.row) == unanswered && it.id.as_deref() == id && it.chunks < MOST_PER_REPLY
        };
        if let Some(replayed) = self.replayed.as_mut().filter(|it| goes_on(it)) {
            if replaces {
                (replayed.text, replayed.attachments) = Default::default();
            }
            replayed.text += &text;
            replayed.attachments.extend(attachments);
            replayed.chunks += 1;
            let Replayed { row, text, attachments, .. } = &*replayed;
            return ledger.restate_input(*row, &Prompt { text, attachments, ..Prompt::default() });
        }
        let is_logged = |row| is_prompted || ledger.find_prompt(row, &text).is_some();
        if unanswered.is_some_and(is_logged)
            || id.is_some_and(|id| ledger.rows_of(id).next().is_some())
        {
            return;
        }
        let prompt = Prompt {
            id,
            source: None,
            text: &text,
            attachments: &attachments,
            steering: is_prompted,
        };
        let row = ledger.add_input(&prompt);
        self.replayed =
            Some(Replayed { row, id: id.map(Into::into), text, attachments, chunks: 1 });
    }

    pub fn is_last_prompt_replayed(&self, ledger: &Ledger<'_>) -> bool {
        self.replayed.as_ref().is_some_and(|replayed| Some(replayed.row) == ledger.last_prompt())
    }

    fn of_message(
        &mut self,
        subagent: Option<&str>,
        id: Option<&str>,
        ledger: &mut Ledger<'_>,
    ) -> &mut Blocks {
        if self.run != ledger.turn_id() {
            (self.run, self.written, self.main) =
                (ledger.turn_id(), HashMap::default(), Blocks::default());
        }
        let blocks = self.of(subagent);
        if blocks.message_id() != id {
            blocks.seal(ledger);
            *blocks = Blocks::of_message(id);
        }
        blocks
    }

    fn of(&mut self, subagent: Option<&str>) -> &mut Blocks {
        match subagent {
            Some(id) => self.subagents.entry(id.into()).or_default(),
            None => &mut self.main,
        }
    }
}
