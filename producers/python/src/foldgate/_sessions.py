"""What is done with a whole session, in order with this producer's own writes to it."""

import asyncio
import json
import time
from collections.abc import Awaitable, Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from typing import TypeVar

from ._gateway import Gateway, Unavailable
from ._history import History, HistoryFormat, read_history
from ._log import CALL_TIMEOUT, Log, Refusal, WriteError
from ._retry import reason_of, retrying

CHANGE_TIMEOUT = 60.0
"""A long log takes a while to copy, purge or erase, and a second try would get in the way."""
PREFIX_PATIENCE = 20
"""An erasure by prefix answers 503 until all are gone, so it gets this many times `retry`."""
PREFIX_PAUSE = 0.25
PREFIX_TIMEOUT = 240.0
"""Each try also scans all of Redis."""
MAY_BE_OWN = "; an earlier try of this call may have made it"

Flush = Callable[[], Awaitable[None]]
"""Sends what a run or an `append` has been given so far, and waits until the log has it."""

T = TypeVar("T")


class Sessions:
    def __init__(self, gateway: Gateway | None, retry: float) -> None:
        self._gateway, self._retry = gateway, retry
        self._writing: dict[str, set[Flush]] = {}
        self._updating: dict[str, asyncio.Task[None]] = {}
        """For each session with updates on their way, the last one."""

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

    async def update(self, session: str, log: Log, event: bytes) -> None:
        """Nothing in the log puts unnumbered entries in order, so each waits for the one before."""
        earlier, deadline = self._updating.get(session), time.monotonic() + self._retry

        async def write() -> None:
            if earlier:
                await asyncio.wait([earlier])
            aim, retry = f"update {session}", max(0, deadline - time.monotonic())
            await self._persist(aim, lambda: log.append_unnumbered(event), CALL_TIMEOUT, retry)

        def forget(ended: asyncio.Task[None]) -> None:
            if self._updating.get(session) is ended:
                del self._updating[session]

        written = self._updating[session] = asyncio.create_task(write())
        written.add_done_callback(forget)
        # A write that was left halfway could land after the next.
        await asyncio.shield(written)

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
        await asyncio.gather(self._flush(session), self._updated(session))
        await self._persist(
            f"purge {session}", lambda: gateway.request(session, "purge", {}, method="POST")
        )

    async def erase(self, session: str) -> None:
        gateway = self._gateway_for("erase")
        await self._flush_to_erase([session])
        await self._persist(
            f"erase {session}", lambda: gateway.request(session, "", {}, method="DELETE")
        )

    async def erase_all(self, prefix: str) -> None:
        gateway = self._gateway_for("erase")
        await self._flush_to_erase(
            session for session in {*self._writing, *self._updating} if session.startswith(prefix)
        )
        deadline = time.monotonic() + PREFIX_PATIENCE * self._retry

        async def is_erased() -> bool:
            try:
                await gateway.request("", "", {"prefix": prefix}, method="DELETE")
            except Unavailable:
                if time.monotonic() >= deadline:
                    raise
                await asyncio.sleep(PREFIX_PAUSE)
                return False
            return True

        while not await self._persist(f"erase {prefix}*", is_erased, PREFIX_TIMEOUT):
            pass

    def _gateway_for(self, name: str) -> Gateway:
        if not self._gateway:
            raise ValueError(f"`{name}` needs a gateway; give the producer `url` as well as Redis")
        return self._gateway

    async def _flush(self, session: str) -> None:
        await asyncio.gather(*(flush() for flush in self._writing.get(session, ())))

    async def _updated(self, session: str) -> None:
        if last := self._updating.get(session):
            await asyncio.wait([last])

    async def _flush_to_erase(self, sessions: Iterable[str]) -> None:
        """A claim or a prompt that landed after an erasure would begin the session again.

        But a full Redis takes no write, and must still be erased from.
        """
        writes = [wait(session) for session in sessions for wait in (self._flush, self._updated)]
        with suppress(TimeoutError):
            await asyncio.wait_for(asyncio.gather(*writes, return_exceptions=True), CALL_TIMEOUT)

    async def _persist(
        self,
        aim: str,
        attempt: Callable[[], Awaitable[T]],
        seconds: float = CHANGE_TIMEOUT,
        retry: float | None = None,
    ) -> T:
        async def timed() -> T:
            async with asyncio.timeout(seconds):
                return await attempt()

        try:
            return await retrying(self._retry if retry is None else retry)(timed)
        except Exception as cause:
            raise WriteError(f"cannot {aim}: {reason_of(cause)}") from cause
