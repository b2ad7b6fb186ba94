//! OpenAI Agents.

use super::vocabulary::Vocabulary;
use crate::{entry::Fault, ledger::Ledger};

pub(super) struct OpenAiAgents;

impl Vocabulary for OpenAiAgents {
    type State = ();
    type Event<'a> = ();

    fn name(&self) -> &str {
        "OpenAI Agents"
    }

    fn decode(&self, _: &str, _: &str) -> Result<Option<()>, Fault> {
        Ok(None)
    }

    fn translate(&self, (): &mut (), (): &(), _: &mut Ledger<'_>) {}
}
