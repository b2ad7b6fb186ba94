//! Why a response stopped.

use crate::{event::TurnOutcome, ledger::Ending};

/// How a finish reason, or the reason for blocking a prompt, ends the turn. `None` for one that is not known.
pub(in crate::vocabularies) fn ending_for(reason: &str, message: Option<&str>) -> Option<Ending> {
    // The provider's own message about a failure quotes the call, which a viewer may not be allowed to see.
    let failure = |text| Ending::failure(Some(text), Some(reason));
    Some(match reason {
        "STOP" => Ending::new(TurnOutcome::Completed),
        "MAX_TOKENS" => Ending::new(TurnOutcome::MaxTokens),
        "OTHER" | "IMAGE_OTHER" | "NO_IMAGE" | "CONTINUATION" => Ending::new(TurnOutcome::Unknown),
        "SAFETY"
        | "RECITATION"
        | "LANGUAGE"
        | "BLOCKLIST"
        | "PROHIBITED_CONTENT"
        | "SPII"
        | "MODEL_ARMOR"
        | "JAILBREAK"
        | "ESCALATION"
        | "PUP_LIMITED_DISABLED"
        | "IMAGE_SAFETY"
        | "IMAGE_RECITATION"
        | "IMAGE_PROHIBITED_CONTENT" => blocked(message),
        "MALFORMED_FUNCTION_CALL" => failure("The model wrote a call that is malformed."),
        "MALFORMED_RESPONSE" => failure("The model's response is malformed."),
        "UNEXPECTED_TOOL_CALL" => failure("The model called a tool that it had not been given."),
        "TOO_MANY_TOOL_CALLS" => failure("The model called too many tools in a row."),
        "MISSING_THOUGHT_SIGNATURE" => failure("The request had lost a thought signature."),
        _ => return None,
    })
}

pub(super) fn blocked(message: Option<&str>) -> Ending {
    Ending { error: message.map(Into::into), ..Ending::new(TurnOutcome::Blocked) }
}
