//! The rows that a chat must show, kept by who wrote them.

use super::{vocabulary::Beat, worker::Worker};
use crate::transcript::{ASSISTANT, TOOL, Turns, USER};

#[derive(Clone)]
struct Row {
    heading: &'static str,
    writer: String,
    /// The writer whose turn it is in. A prompt may be several runs', and has none.
    run: Option<String>,
    lane: Option<String>,
    text: String,
}

/// Where a prompt and its answer begin among the rows.
#[derive(Clone)]
struct Exchange {
    prompt: usize,
    /// `None` while the answer has no row, so that a rewind from it would do nothing. Also where
    /// several answers share its id.
    answer: Option<usize>,
}

#[derive(Clone, Default)]
pub struct Rows {
    rows: Vec<Row>,
    exchanges: Vec<Exchange>,
}

impl Rows {
    pub fn exchanges(&self) -> usize {
        self.exchanges.len()
    }

    pub fn can_regenerate(&self, exchange: usize) -> bool {
        self.exchanges.get(exchange).is_some_and(|exchange| exchange.answer.is_some())
    }

    /// Whether this writer or a lane of its has answered.
    pub fn has_answer_of(&self, run: &str) -> bool {
        self.rows.iter().rev().any(|row| row.run.as_deref() == Some(run))
    }

    /// Takes a beat that shows, with its text.
    pub fn apply(&mut self, worker: &Worker, beat: Beat, text: String) {
        let (exchange, end) = (worker.exchange, self.rows.len());
        let heading = match beat {
            Beat::Edit => {
                self.rows.truncate(self.exchanges[exchange].prompt);
                return self.exchanges.truncate(exchange);
            }
            Beat::Regenerate => {
                self.rows.truncate(self.exchanges[exchange].answer.take().unwrap_or(end));
                return self.exchanges.truncate(exchange + 1);
            }
            // Each run that answers a prompt logs it, and it shows once.
            Beat::Prompt if exchange == self.exchanges.len() => {
                self.exchanges.push(Exchange { prompt: end, answer: None });
                USER
            }
            Beat::TextStart => ASSISTANT,
            Beat::Call | Beat::CallStart => TOOL,
            Beat::Token | Beat::Arguments | Beat::Output => {
                let own = self.rows.iter().rposition(|row| row.writer == worker.name);
                let own = own.expect("its text or call has begun");
                if worker.claim.is_none() {
                    self.exchanges[exchange].answer.get_or_insert(own);
                }
                return self.rows[own].text.push_str(&text);
            }
            _ => return,
        };
        let run = (heading != USER).then(|| worker.run().to_owned());
        let lane = run.as_ref().and(worker.claim.as_ref()).and_then(|claim| claim.name.clone());
        self.rows.push(Row { heading, writer: worker.name.clone(), run, lane, text });
    }

    /// In the form of [`text_of`](crate::client::text_of).
    pub fn text(&self) -> String {
        let (mut text, mut turns) = (String::new(), Turns::default());
        // A reply has its place from its start, and shows from its first token.
        for row in self.rows.iter().filter(|row| row.heading != ASSISTANT || !row.text.is_empty()) {
            let label = turns.label(row.run.as_deref(), row.lane.as_deref());
            text.extend([row.heading, &label, &row.text]);
        }
        text
    }
}
