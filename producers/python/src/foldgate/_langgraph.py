"""LangGraph's streams, whose default forms are not objects or do not name their mode."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from ._plain import descends

MODES = ("messages", "updates", "values", "custom", "tools", "tasks", "checkpoints", "debug")
UNREAD = ("langgraph_triggers", "langgraph_path", "checkpoint_ns", "lc_versions", "versions")
"""The bulk of the metadata that comes with each token."""


def part(mode: str, namespace: Sequence[object], data: object) -> dict[str, Any]:
    """The form that `version="v2"` gives, which is the only one that is logged."""
    return {"type": mode, "ns": namespace, "data": data}


def as_part(event: object) -> dict[str, Any] | None:
    """The part that an event of a default form stands for, as far as its shape tells."""
    match event:
        case Mapping():
            mode = None if "type" in event else mode_of(event)
            return part(mode, (), event) if mode else None
        case [[*namespace], str(mode), data] if mode in MODES:
            return part(mode, namespace, data)
        case [str(mode), data] if mode in MODES:
            return part(mode, (), data)
        case [[*namespace], data] if all(isinstance(it, str) for it in namespace):
            return part(mode_of(data) or "custom", namespace, data)
        case [message, Mapping()] if is_message(message):
            return part("messages", (), event)
    return None


def mode_of(data: object) -> str | None:
    """Other vocabularies have events with no `type` too, so only messages and interrupts tell."""
    match data:
        case [message, Mapping()] if is_message(message):
            return "messages"
        case {"messages": [*messages]} if any(map(is_message, messages)):
            return "values"
        case {"__interrupt__": _}:
            return "updates"
        case Mapping() if "event" not in data and all(map(is_update, data.values())):
            return "updates" if any(map(has_messages, data.values())) else None
    return None


def is_update(value: object) -> bool:
    return value is None or isinstance(value, dict | list)


def has_messages(update: object) -> bool:
    """A node that wrote several times has a list of updates."""
    updates = update if isinstance(update, list) else [update]
    return any(isinstance(it, dict) and "messages" in it for it in updates)


def is_message(value: object) -> bool:
    return descends(type(value), "langchain_core.messages.base.BaseMessage")


def labeller(call: Mapping[str, Any]) -> Callable[[Any], Any]:
    """Names the mode of each event, if `call` is a graph's `stream` or `astream` with just one."""
    is_graph = descends(type(call.get("self")), "langgraph.pregel.") and "subgraphs" in call
    mode = call.get("stream_mode")
    if not is_graph or not isinstance(mode, str) or call.get("version", "v1") != "v1":
        return lambda event: event
    if call["subgraphs"]:
        return lambda event: part(mode, *event)
    return lambda event: part(mode, (), event)
