//! Knows the built-in vocabularies' tokens by sight, before they are translated.

use std::sync::LazyLock;

use memchr::memmem::Finder;

use super::Line;

/// Ends the `type` of a native chunk that is a delta.
static DELTA: LazyLock<Finder<'static>> = LazyLock::new(|| Finder::new(r#"-delta""#));

impl Line<'_> {
    /// Whether the event only adds a piece to some streamed text.
    pub fn is_token(&self) -> bool {
        let has = |mark: &str| self.text.contains(mark);
        self.is_known()
            && match self.name {
                "assistant/chunk" => DELTA.find(self.text.as_bytes()).is_some(),
                // Claude Code wraps Anthropic's events.
                "stream_event" => has(r#""content_block_delta""#),
                // ACP and Chat Completions have no `type`.
                "" if has(r#""sessionUpdate""#) => {
                    has(r#""agent_message_chunk""#) || has(r#""agent_thought_chunk""#)
                }
                "" => has(r#""choices""#) && has(r#""delta""#) && self.is_mid_response(),
                _ => self.has_streaming_type(),
            }
    }

    /// Whether its type is one that carries tokens. That is quicker to tell, and rules out a patch.
    pub fn has_streaming_type(&self) -> bool {
        match self.name {
            "assistant/chunk" | "stream_event" | "content_block_delta" => true,
            "text-delta" | "reasoning-delta" | "tool-input-delta" => true,
            "TEXT_MESSAGE_CONTENT" | "TEXT_MESSAGE_CHUNK" => true,
            "TOOL_CALL_ARGS" | "TOOL_CALL_CHUNK" => true,
            "REASONING_MESSAGE_CONTENT" | "REASONING_MESSAGE_CHUNK" => true,
            "THINKING_TEXT_MESSAGE_CONTENT" => true,
            name => name.starts_with("response.") && name.ends_with(".delta"),
        }
    }

    /// Whether a chunk of Chat Completions has neither a `finish_reason` nor an `error`.
    fn is_mid_response(&self) -> bool {
        [r#""finish_reason""#, r#""error""#].into_iter().all(|name| {
            let value = || self.text.split_once(name).map_or("null", |(_, rest)| rest);
            let value = || value().trim_start_matches([':', ' ']);
            !self.text.contains(name) || value().starts_with("null") || value().starts_with(r#""""#)
        })
    }
}
