"""A session's history for a model, as a gateway gives it."""

import json
from base64 import urlsafe_b64decode
from typing import Any, Literal, NotRequired, TypedDict

from ._events import find

HistoryFormat = Literal[
    "ai-sdk",
    "ag-ui",
    "anthropic",
    "openai-responses",
    "openai-chat",
    "gemini",
    "bedrock",
    "langchain",
]


class History(TypedDict):
    position: int
    """How many of the log's events it reflects."""
    messages: list[Any]
    """They can be sent as they are in the model's next request."""
    incomplete: NotRequired[Literal[True]]
    """A gap, a trim or a bad entry touches it."""


def read_history(text: str | bytes, format: HistoryFormat) -> History:
    history: History = json.loads(text)
    if format == "bedrock":
        for message in history["messages"]:
            decode_bytes(message.get("content"))
    return history


def decode_bytes(blocks: object) -> None:
    """boto3 would encode base64 again. A call's input and a result's `json` are not looked into."""
    for block in blocks if isinstance(blocks, list) else ():
        for kind in ("image", "document", "video", "audio"):
            decode(find(block, (kind, "source")), "bytes")
        decode(find(block, ("guardContent", "image", "source")), "bytes")
        decode(find(block, ("reasoningContent",)), "redactedContent")
        decode_bytes(find(block, ("toolResult", "content")))


def decode(holder: object, name: str) -> None:
    if isinstance(holder, dict) and isinstance(text := holder.get(name), str):
        # A file from another vocabulary may be URL-safe, or lack its padding.
        holder[name] = urlsafe_b64decode(f"{text}==")
