//! The conversation in gemini.

use super::Log;

impl Log {
    pub(super) fn gemini_turn(&mut self) {
        self.acp_turn();
    }
    pub(super) fn adk_turn(&mut self) {
        self.acp_turn();
    }
}
