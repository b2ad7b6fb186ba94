//! The conversation in openai_agents.

use super::Log;

impl Log {
    pub(super) fn agents_python_turn(&mut self) {
        self.acp_turn();
    }
    pub(super) fn agents_js_turn(&mut self) {
        self.acp_turn();
    }
}
