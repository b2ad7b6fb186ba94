"""A session's history for a model, as a gateway gives it."""

from typing import Any, Literal, NotRequired, TypedDict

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
