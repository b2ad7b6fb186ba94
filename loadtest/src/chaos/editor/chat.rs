//! What an edited chat must show: a tree of answers, which is never found by folding.

use crate::transcript::{ASSISTANT, USER};

/// What one entry does to it. A turn is known by its place among those that show.
#[derive(Clone)]
pub enum Effect {
    Nothing,
    Prompt(Row),
    /// The turn gets another answer, which is empty so far.
    Regenerate(usize),
    Token(String),
    /// The reply that has streamed gets this id.
    Name(String),
    /// A second message of the answer. Only these are deleted, so that no version goes with one.
    Remark(Row),
    /// To this turn's answer with that index.
    Switch(usize, usize),
    Delete(String),
    DiscardLastTurn,
}

#[derive(Clone, Default)]
pub struct Row {
    pub id: Option<String>,
    pub text: String,
}

/// An answer and all that follows it. A whole chat is one with no rows.
#[derive(Default)]
pub struct Chat {
    rows: Vec<Row>,
    next: Option<Box<Turn>>,
}

pub struct Turn {
    prompt: Row,
    answers: Vec<Chat>,
    shown: usize,
}

impl Turn {
    /// How many answers it has, and which shows.
    pub fn versions(&self) -> (usize, usize) {
        (self.answers.len(), self.shown)
    }

    pub fn reply_id(&self) -> Option<&str> {
        self.answer().rows.first()?.id.as_deref()
    }

    fn answer(&self) -> &Chat {
        &self.answers[self.shown]
    }
}

impl Chat {
    pub fn apply(&mut self, effect: &Effect) {
        let length = self.turns().count();
        match effect.clone() {
            Effect::Nothing => {}
            Effect::Prompt(prompt) => {
                let turn = Turn { prompt, answers: vec![Self::default()], shown: 0 };
                self.after(length).next = Some(turn.into());
            }
            Effect::Regenerate(turn) => self.after(turn).next.iter_mut().for_each(|turn| {
                turn.shown = turn.answers.len();
                turn.answers.push(Self::default());
            }),
            Effect::Token(text) => self.reply().text.push_str(&text),
            Effect::Name(id) => self.reply().id = Some(id),
            Effect::Remark(row) => self.after(length).rows.push(row),
            Effect::Switch(turn, answer) => {
                self.after(turn).next.iter_mut().for_each(|turn| turn.shown = answer);
            }
            Effect::Delete(id) => self.delete(&id),
            Effect::DiscardLastTurn => self.after(length - 1).next = None,
        }
    }

    /// Those that show.
    pub fn turns(&self) -> impl Iterator<Item = &Turn> {
        std::iter::successors(self.next.as_deref(), |turn| turn.answer().next.as_deref())
    }

    /// Those that show, each with its heading.
    pub fn rows(&self) -> impl Iterator<Item = (&'static str, &Row)> {
        self.turns().flat_map(|turn| {
            let answer = turn.answer().rows.iter().map(|row| (ASSISTANT, row));
            [(USER, &turn.prompt)].into_iter().chain(answer)
        })
    }

    pub fn text(&self) -> String {
        self.rows().flat_map(|(heading, row)| [heading, &row.text]).collect()
    }

    /// What a copy must show. `None` if that is nothing, and it may be refused.
    pub fn text_through(&self, through: Option<&str>) -> Option<String> {
        let rows = Vec::from_iter(self.rows());
        let last =
            rows.iter().rposition(|(_, it)| through.is_none() || it.id.as_deref() == through)?;
        Some(rows[..=last].iter().flat_map(|(heading, row)| [*heading, &row.text]).collect())
    }

    /// The remarks of every version.
    pub fn remarks(&self) -> Vec<&Row> {
        let later = self.next.iter().flat_map(|turn| &turn.answers).flat_map(Self::remarks);
        self.rows.iter().skip(1).chain(later).collect()
    }

    /// The answer to the last of the first `turns`.
    fn after(&mut self, turns: usize) -> &mut Self {
        (0..turns).fold(self, |chat, _| {
            let turn = chat.next.as_mut().expect("a script names only turns that show");
            &mut turn.answers[turn.shown]
        })
    }

    fn reply(&mut self) -> &mut Row {
        let rows = &mut self.after(self.turns().count()).rows;
        rows.resize_with(1, Row::default);
        &mut rows[0]
    }

    fn delete(&mut self, id: &str) {
        self.rows.retain(|row| row.id.as_deref() != Some(id));
        self.next.iter_mut().flat_map(|turn| &mut turn.answers).for_each(|it| it.delete(id));
    }
}
