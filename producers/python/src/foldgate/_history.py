"""A session's history for a model, read from a gateway once the log has this producer's events."""

import asyncio
import json
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from typing import Any, Literal, NotRequired, TypedDict

from ._gateway import Gateway
from ._log import CALL_TIMEOUT, WriteError
from ._retry import reason_of, retrying

HistoryFormat = Literal["ai-sdk", "ag-ui", "anthropic", "openai-responses", "openai-chat"]


class History(TypedDict):
    position: int
    """How many of the log's events it reflects."""
    messages: list[Any]
    """They can be sent as they are in the model's next request."""
    incomplete: NotRequired[Literal[True]]
    """A gap, a trim or a bad entry touches it."""


Flush = Callable[[], Awaitable[None]]
"""Sends what a run or an `append` has been given so far, and waits until the log has it."""


class Histories:
    def __init__(self, gateway: Gateway | None, retry: float) -> None:
        self._gateway, self._retry = gateway, retry
        self._writing: dict[str, set[Flush]] = {}

    @contextmanager
    def while_writing(self, session: str, flush: Flush) -> Iterator[None]:
        """Until the block ends, a read of the session begins with `flush`."""
        flushes = self._writing.setdefault(session, set())
        flushes.add(flush)
        try:
            yield
        finally:
            flushes.remove(flush)
            if not flushes:
                del self._writing[session]

    async def read(self, session: str, format: HistoryFormat) -> History:
        if not (gateway := self._gateway):
            raise ValueError("`history` needs a gateway; give the producer `url` as well as Redis")
        await asyncio.gather(*(flush() for flush in self._writing.get(session, ())))

        async def ask() -> str:
            async with asyncio.timeout(CALL_TIMEOUT):
                text, _ = await gateway.request(session, "history", {"format": format})
            return text

        try:
            history: History = json.loads(await retrying(self._retry)(ask))
        except Exception as cause:
            raise WriteError(f"cannot read the history: {reason_of(cause)}") from cause
        return history
