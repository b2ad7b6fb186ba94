//! The conversation in bedrock.

use super::Log;

impl Log {
    pub(super) fn bedrock_turn(&mut self) {
        self.acp_turn();
    }
}
