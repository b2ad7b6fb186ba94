"""Pydantic AI's own events, which its encoder for the AI SDK turns into a vocabulary."""

from collections.abc import AsyncIterable, AsyncIterator
from contextlib import AbstractAsyncContextManager, aclosing, nullcontext
from typing import Any
from uuid import uuid4

from ._events import Fields, fields_of

VALUES = ("input", "output", "data")
"""In these a null is a value. In any other field, the AI SDK would refuse it."""


async def pydantic_ai_events(
    events: AbstractAsyncContextManager[AsyncIterable[Any]] | AsyncIterable[Any],
) -> AsyncIterator[Fields]:
    """The events of `agent.run_stream_events(...)`, entered or not, as a stream for a run.

    An approval's id is that of its call. The history in the format `ai-sdk` is one that
    `VercelAIAdapter.load_messages` reads.
    """
    from pydantic_ai.ui.vercel_ai import VercelAIEventStream

    class Encoder(VercelAIEventStream[Any, Any]):
        def on_error(self, error: Exception) -> AsyncIterator[Any]:
            # It would show the error's message to viewers, and let the run pass for completed.
            raise error

    async def count_tokens(result: Any) -> AsyncIterator[Any]:
        for event in usage_events(result):
            yield event

    # Approvals are streamed from version 6 on.
    encoder = Encoder(sdk_version=6, server_message_id=str(uuid4()))
    opening = events if isinstance(events, AbstractAsyncContextManager) else nullcontext(events)
    async with opening as stream:
        chunks: Any = encoder.transform_stream(aiter(stream), on_complete=count_tokens)
        async with aclosing(chunks):
            async for chunk in chunks:
                fields = fields_of(chunk).items()
                if ("type", "done") not in fields:
                    yield {name: it for name, it in fields if it is not None or name in VALUES}


def usage_events(result: Any) -> list[Fields]:
    """The AI SDK's events have no place for the model's name, or for counts of tokens."""
    usage = result.usage
    counts = {
        "inputTokens": usage.input_tokens - usage.cache_read_tokens - usage.cache_write_tokens,
        "outputTokens": usage.output_tokens,
        "cacheReadTokens": usage.cache_read_tokens,
        "cacheWriteTokens": usage.cache_write_tokens,
    }
    return [
        {"type": "request/context", "data": {"model": result.response.model_name}},
        {"type": "assistant/chunk", "data": {"chunk": {"type": "usage", "usage": counts}}},
    ]
