"""What a gateway does with a whole session, once the log has this producer's own events."""

import asyncio
import json
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from typing import TypeVar

from ._gateway import Gateway
from ._history import History, HistoryFormat, read_history
from ._log import CALL_TIMEOUT, Refusal, WriteError
from ._retry import reason_of, retrying

CHANGE_TIMEOUT = 60.0
"""A long log takes a while to copy, purge or erase, and a second try would get in the way."""
MAY_BE_OWN = "; an earlier try of this call may have made it"

Flush = Callable[[], Awaitable[None]]
"""Sends what a run or an `append` has been given so far, and waits until the log has it."""

T = TypeVar("T")


class Sessions:
    def __init__(self, gateway: Gateway | None, retry: float) -> None:
        self._gateway, self._retry = gateway, retry
        self._writing: dict[str, set[Flush]] = {}

    @contextmanager
    def while_writing(self, session: str, flush: Flush) -> Iterator[None]:
        """Until the block ends, each call for the session begins with `flush`."""
        flushes = self._writing.setdefault(session, set())
        flushes.add(flush)
        try:
            yield
        finally:
            flushes.remove(flush)
            if not flushes:
                del self._writing[session]

    async def history(self, session: str, format: HistoryFormat) -> History:
        gateway = self._gateway_for("history")
        await self._flush(session)

        async def ask() -> History:
            text, _ = await gateway.request(session, "history", {"format": format})
            return read_history(text, format)

        return await self._persist("read the history", ask, CALL_TIMEOUT)

    async def copy(self, session: str, to: str, through: str | None) -> None:
        gateway = self._gateway_for("copy")
        await self._flush(session)
        body = json.dumps({"to": to} | ({"through": through} if through else {})).encode()
        attempts = count(1)

        async def ask() -> None:
            attempt = next(attempts)
            try:
                await gateway.request(session, "copy", {}, body, kind="application/json", to=to)
            except Refusal as refusal:
                # Nothing says whose copy it is, and another's must not be passed off as this one.
                if attempt > 1 and refusal.status == 409:
                    raise Refusal(f"{refusal}{MAY_BE_OWN}", refusal.status) from None
                raise

        await self._persist(f"copy {session} to {to}", ask)

    async def purge(self, session: str) -> None:
        gateway = self._gateway_for("purge")
        await self._flush(session)
        await self._persist(
            f"purge {session}", lambda: gateway.request(session, "purge", {}, method="POST")
        )

    async def erase(self, session: str) -> None:
        gateway = self._gateway_for("erase")
        # A claim or a prompt that landed afterwards would begin the session again. But a full
        # Redis takes no write, and must still be erased from.
        with suppress(WriteError, TimeoutError):
            await asyncio.wait_for(self._flush(session), CALL_TIMEOUT)
        await self._persist(
            f"erase {session}", lambda: gateway.request(session, "", {}, method="DELETE")
        )

    def _gateway_for(self, name: str) -> Gateway:
        if not self._gateway:
            raise ValueError(f"`{name}` needs a gateway; give the producer `url` as well as Redis")
        return self._gateway

    async def _flush(self, session: str) -> None:
        await asyncio.gather(*(flush() for flush in self._writing.get(session, ())))

    async def _persist(
        self, aim: str, attempt: Callable[[], Awaitable[T]], seconds: float = CHANGE_TIMEOUT
    ) -> T:
        async def timed() -> T:
            async with asyncio.timeout(seconds):
                return await attempt()

        try:
            return await retrying(self._retry)(timed)
        except Exception as cause:
            raise WriteError(f"cannot {aim}: {reason_of(cause)}") from cause
