//! Text. Chunks have no start or end, so a block ends where the kind or the message changes.

use foldhash::HashMap;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::speaker::Speaker;
use crate::{
    conversation::Fingerprint,
    event::{Attachment, Body, Delta, RowId, Write},
    ledger::{Ledger, Prompt},
    vocabularies::losses::Losses,
    vocabularies::{
        blocks::{Block, MOST_PER_REPLY},
        content::{attachments_of, text_of},
    },
};

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Messages {
    main: Speaker,
    #[serde(serialize_with = "crate::stored::sorted")]
    subagents: HashMap<String, Speaker>,
    /// The blocks of this run's messages, by id. Version 2 may give a message again, whole.
    #[serde(serialize_with = "crate::stored::sorted")]
    written: HashMap<String, Vec<Block>>,
    run: u64,
    /// The latest prompt that came from the agent.
    replayed: Option<Replayed>,
    /// The latest steering message, which the agent may echo when the model gets to read it.
    unechoed: Option<Fingerprint>,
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
    pub fn forget(&mut self, losses: &Losses<'_>) {
        self.replayed.take_if(|prompt| !losses.is_kept(prompt.row));
        if losses.touch(self.run, None) {
            (self.main, self.subagents, self.unechoed) = Default::default();
        }
    }

    pub fn append(
        &mut self,
        subagent: Option<&str>,
        id: Option<&str>,
        reasoning: bool,
        delta: &Delta<'_>,
        ledger: &mut Ledger<'_>,
    ) {
        let speaker = self.of_message(subagent, id, ledger);
        let begun = speaker.append(reasoning, delta, ledger);
        if !ledger.is_turn_open() && subagent.is_none() {
            speaker.blocks().rest(ledger);
            // Before the first turn, nothing else has told viewers that the agent is there, and idle.
            if begun.is_some() && ledger.turn_id() == 0 {
                ledger.report(Body::StepEnd);
            }
        }
        if let (Some(id), Some(block)) = (id, begun) {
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
        if let Some(&first) = earlier.next() {
            earlier.for_each(|block| block.write(Write::Replace(""), ledger));
            return self.of(subagent).replace(first, &text, ledger);
        }
        self.append(subagent, id, reasoning, &text.as_str().into(), ledger);
        let blocks = self.of(subagent).blocks();
        for attachment in attachments_of(content) {
            blocks.attach(&attachment, reasoning, ledger);
            blocks.close();
        }
        if !ledger.is_turn_open() && subagent.is_none() {
            blocks.rest(ledger);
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
        if self.unechoed.take_if(|it| is_prompted && it.is_of(&text)).is_some()
            || unanswered.is_some_and(is_logged)
            || id.is_some_and(|id| ledger.rows_of(id).next().is_some())
        {
            return;
        }
        let prompt = Prompt {
            id,
            source: None,
            text: &text,
            attachments: &attachments,
            layout: None,
            steering: is_prompted,
        };
        let row = ledger.add_input(&prompt);
        self.replayed =
            Some(Replayed { row, id: id.map(Into::into), text, attachments, chunks: 1 });
    }

    /// Whether the agent has given these words of the user's, in this row or a later one.
    pub fn has_echoed(&self, first: RowId, text: &str) -> bool {
        self.replayed.as_ref().is_some_and(|it| it.row >= first && it.text == text)
    }

    pub fn expect_echo(&mut self, text: &str) {
        self.unechoed = Some(Fingerprint::of(text));
    }

    pub fn is_last_prompt_replayed(&self, ledger: &Ledger<'_>) -> bool {
        self.replayed.as_ref().is_some_and(|replayed| Some(replayed.row) == ledger.last_prompt())
    }

    fn of_message(
        &mut self,
        subagent: Option<&str>,
        id: Option<&str>,
        ledger: &mut Ledger<'_>,
    ) -> &mut Speaker {
        if self.run != ledger.turn_id() {
            (self.run, self.written, self.main) =
                (ledger.turn_id(), HashMap::default(), Speaker::default());
        }
        let speaker = self.of(subagent);
        speaker.turn_to(id, ledger);
        speaker
    }

    fn of(&mut self, subagent: Option<&str>) -> &mut Speaker {
        match subagent {
            Some(id) => self.subagents.entry(id.into()).or_default(),
            None => &mut self.main,
        }
    }
}
