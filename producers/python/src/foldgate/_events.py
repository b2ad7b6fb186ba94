"""What is logged of an event."""

import json
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Protocol

from ._langgraph import UNREAD, as_part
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
    remove(fields, *UNLOGGED)
    match fields.get("type"):
        case "RAW" if not keeps_raw:
            return None
        case "event" if "method" in fields:
            # LangGraph counts its own events, and a `seq` in the log names a message.
            fields.pop("seq", None)
        case "checkpoints" | "debug" if "ns" in fields:
            # A graph's configuration is where an application puts its keys.
            for holder in (fields.get("data"), find(fields, ("data", "payload"))):
                remove(holder, "config", "parent_config")
        case "messages" if "ns" in fields:
            remove(find(fields, ("data", 1)), *UNREAD)
        case None if str(fields.get("event")).startswith(("on_chat_model_", "on_llm_")):
            remove(fields.get("metadata"), *UNREAD)
            # It is the model's instructions, and the whole history once more.
            remove(fields.get("data"), "input")
        case "raw_response_event":
            # The provider repeats the agent's settings, with any keys to its MCP servers.
            remove(find(fields, ("data", "response")), "instructions", "tools")
        case "tool_approval_item":
            # An MCP server's request for approval is in the stream already.
            is_streamed = find(fields, ("raw_item", "type")) == "mcp_approval_request"
            return None if is_streamed else approval_asked(fields)
    # LangGraph gives an interrupt's id only in its raw event.
    if not keeps_raw and fields.get("name") != "on_interrupt":
        remove(fields, "rawEvent", "raw_event")
    return fields


def remove(holder: object, *names: str) -> None:
    if isinstance(holder, dict):
        for name in names:
            holder.pop(name, None)


def approval_asked(item: Fields) -> Fields:
    """One of the `interruptions` of the OpenAI Agents SDK, which has no event for them."""
    call = find(item, ("raw_item", "call_id")) or find(item, ("raw_item", "id"))
    data = {"id": call, "callId": call, "toolName": item.get("tool_name")}
    return {"type": "approval/asked", "data": data}


def refuse_pydantic_ai(value: object) -> None:
    """Takes one of that framework's events, or what its `run_stream_events` gives."""
    kind = type(value)
    if hasattr(kind, "event_kind") or kind.__module__.startswith("pydantic_ai.agent."):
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


Path = Sequence[str | int]


def find(value: Any, path: Path) -> Any:
    for step in path:
        if type(value) is dict or isinstance(value, Mapping):
            value = value.get(step)
        elif type(value) is list and type(step) is int and step < len(value):
            value = value[step]
        else:
            return None
        if value is None:
            break
    return value
