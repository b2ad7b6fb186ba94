"""What is logged of an event, and which events are pieces of streamed text."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Protocol

from ._langgraph import as_part
from ._log import WriteError
from ._plain import plain

Fields = dict[str, Any]

KEY_FIELD = "foldgateKey"
"""Where the request helpers put the run's key. It is for `run` alone, and is not logged."""
AGAIN_FIELD = "foldgateAgain"
"""Marks a helper's rewind that only clears the way for another answer. It is not logged either."""


class Model(Protocol):
    """A Pydantic model, as the events of AG-UI, Anthropic, OpenAI, Gemini and LangChain are."""

    def model_dump(self, *, mode: str, by_alias: bool) -> Fields: ...


class Dataclass(Protocol):
    """As the events of the OpenAI Agents SDK are."""

    __dataclass_fields__: ClassVar[dict[str, Any]]


Event = Mapping[str, Any] | Model | Dataclass | tuple[Any, ...]
"""The tuples are LangGraph's."""

UNLOGGED = (KEY_FIELD, AGAIN_FIELD, "sdkHttpResponse", "sdk_http_response", "ResponseMetadata")
"""The last three hold the HTTP headers of Gemini's and Bedrock's responses."""


def fields_of(value: object) -> Fields:
    fields = plain(value)
    if not isinstance(fields, dict) or fields == {"omitted": type(value).__name__}:
        kind = type(value).__name__
        raise TypeError(f"expected a dataclass, a mapping or a Pydantic model, and not {kind}")
    return fields


def prepare(event: Event, keeps_raw: bool) -> Fields | None:
    """A copy of the event as it will be logged, or nothing if it is left out."""
    if type(event) is not dict:
        refuse_pydantic_ai(event)
    fields = fields_of(as_part(event) or event)
    for name in UNLOGGED:
        fields.pop(name, None)
    match fields.get("type"):
        case "RAW" if not keeps_raw:
            return None
        case "event" if "method" in fields:
            # LangGraph counts its own events, and a `seq` in the log names a message.
            fields.pop("seq", None)
        case "raw_response_event" if isinstance(it := find(fields, ("data", "response")), dict):
            # The provider repeats the agent's settings, with any keys to its MCP servers.
            it.pop("instructions", None)
            it.pop("tools", None)
        case "tool_approval_item":
            return approval_asked(fields)
    # LangGraph gives an interrupt's id only in its raw event.
    if not keeps_raw and fields.get("name") != "on_interrupt":
        fields.pop("rawEvent", None)
        fields.pop("raw_event", None)
    return fields


def approval_asked(item: Fields) -> Fields:
    """One of the `interruptions` of the OpenAI Agents SDK, which has no event for them."""
    call = find(item, ("raw_item", "call_id")) or find(item, ("raw_item", "id"))
    data = {"id": call, "callId": call, "toolName": item.get("tool_name")}
    return {"type": "approval/asked", "data": data}


def refuse_pydantic_ai(event: object) -> None:
    if hasattr(type(event), "event_kind"):
        raise TypeError("Pydantic AI's own events must go through `pydantic_ai_events`")


def to_json(value: object) -> bytes:
    text = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    # Half of a surrogate pair has no UTF-8, and this writes it as JSON's own escape.
    return text.encode(errors="backslashreplace")


def encode(event: Fields, max_bytes: int) -> bytes:
    encoded = to_json(event)
    if len(encoded) > max_bytes:
        raise WriteError(f"an event is over the `max_event_bytes` of {max_bytes}")
    return encoded


Path = tuple[str | int, ...]

DELTA: list[Path] = [("delta",)]
ANTHROPIC: list[Path] = [("delta", "text"), ("delta", "thinking"), ("delta", "partial_json")]
TEXT_PATHS: dict[str, list[Path]] = {
    "assistant/chunk": [("data", "chunk", "text"), ("data", "chunk", "argumentsDelta")],
    "text-delta": DELTA,
    "reasoning-delta": DELTA,
    "tool-input-delta": [("inputTextDelta",)],
    "TEXT_MESSAGE_CONTENT": DELTA,
    "TEXT_MESSAGE_CHUNK": DELTA,
    "REASONING_MESSAGE_CONTENT": DELTA,
    "REASONING_MESSAGE_CHUNK": DELTA,
    "THINKING_TEXT_MESSAGE_CONTENT": DELTA,
    "TOOL_CALL_ARGS": DELTA,
    "TOOL_CALL_CHUNK": DELTA,
    "content_block_delta": ANTHROPIC,
    "stream_event": [("event", *path) for path in ANTHROPIC],
    "response.output_text.delta": DELTA,
    "response.reasoning_text.delta": DELTA,
    "response.reasoning_summary_text.delta": DELTA,
    "response.function_call_arguments.delta": DELTA,
    "": [
        ("choices", 0, "delta", "content"),
        ("choices", 0, "delta", "reasoning_content"),
        ("choices", 0, "delta", "tool_calls", 0, "function", "arguments"),
        ("params", "update", "content", "text"),
    ],
}
"""Where each type of delta has its text. Chat Completions and ACP have no `type`."""

INCIDENTAL = {"time", "timestamp", "created", "uuid", "seq", "sequence_number", "obfuscation"}
"""These differ from one token to the next, and no view depends on any but the first token's."""

# ACP has the same shape for updates that are not the agent's stream.
STREAMED_UPDATES = (None, "agent_message_chunk", "agent_thought_chunk")


@dataclass
class Delta:
    event: Fields
    path: Path
    text: str
    part: str
    """All else that the event says. Deltas that agree in this add to one part."""

    def with_text(self, text: str) -> Fields:
        find(self.event, self.path[:-1])[self.path[-1]] = text
        return self.event


def as_delta(event: Fields) -> Delta | None:
    texts = ((path, find(event, path)) for path in TEXT_PATHS.get(str(event.get("type", "")), []))
    found = [Delta(event, path, text, "") for path, text in texts if text and isinstance(text, str)]
    if (
        len(found) != 1
        or find(event, ("params", "update", "sessionUpdate")) not in STREAMED_UPDATES
    ):
        return None
    [delta] = found
    rest = [field for field in delta.with_text("").items() if field[0] not in INCIDENTAL]
    delta.part = repr((delta.path, rest))
    delta.with_text(delta.text)
    return delta


def find(value: Any, path: Path) -> Any:
    try:
        for step in path:
            value = value[step]
    except (LookupError, TypeError):
        return None
    return value
