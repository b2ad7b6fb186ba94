//! A short cut to the provider's event inside one of the SDK's. Nearly every line of a log is one of those,
//! and all that is around it is always the same.

macro_rules! of_js {
    ($before:literal, $source:literal, $after:literal) => {
        (
            concat!($before, r#""data":{"type":"model","event":"#),
            concat!(
                r#","providerData":{"rawModelEventSource":""#,
                $source,
                r#""}},"source":""#,
                $source,
                '"',
                $after
            ),
            matches!($source.as_bytes(), b"openai-responses"),
        )
    };
}

/// What comes before the event and after it, and whether it is of the Responses API.
const ENVELOPES: [(&str, &str, bool); 7] = [
    (r#"{"type":"raw_response_event","data":"#, "}", true),
    of_js!("{", "openai-responses", r#","type":"raw_model_stream_event"}"#),
    of_js!("{", "openai-chat-completions", r#","type":"raw_model_stream_event"}"#),
    of_js!(r#"{"type":"raw_model_stream_event","#, "openai-responses", "}"),
    of_js!(r#"{"type":"raw_model_stream_event","#, "openai-chat-completions", "}"),
    (r#"{"data":"#, r#","type":"raw_response_event"}"#, true),
    (r#"{"data": "#, r#", "type": "raw_response_event"}"#, true),
];

/// Gives what is inside, and whether it is of the Responses API. That is the event only if it reads as one
/// whole value, since the line may have further members.
#[inline]
pub(super) fn open(json: &str) -> Option<(&str, bool)> {
    ENVELOPES.iter().find_map(|(before, after, is_of_responses)| {
        Some((json.strip_prefix(before)?.strip_suffix(after)?, *is_of_responses))
    })
}
