//! The conversation in langgraph.

use super::Log;

impl Log {
    pub(super) fn langgraph_turn(&mut self) {
        self.acp_turn();
    }
    pub(super) fn langgraph_events_turn(&mut self) {
        self.acp_turn();
    }
}
