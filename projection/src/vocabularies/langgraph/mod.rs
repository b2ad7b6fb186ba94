//! LangGraph.

use super::vocabulary::Vocabulary;
use crate::{entry::Fault, ledger::Ledger};

pub(super) struct LangGraph;

impl Vocabulary for LangGraph {
    type State = ();
    type Event<'a> = ();

    fn name(&self) -> &str {
        "LangGraph"
    }

    fn decode(&self, _: &str, _: &str) -> Result<Option<()>, Fault> {
        Ok(None)
    }

    fn translate(&self, (): &mut (), (): &(), _: &mut Ledger<'_>) {}
}
