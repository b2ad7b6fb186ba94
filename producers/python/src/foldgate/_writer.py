"""One writer's entries on their way to the log: numbered, batched, retried, and checked."""

import asyncio
from collections.abc import Callable
from contextlib import suppress

import tenacity

from ._log import CALL_TIMEOUT, Log, Mark, Refusal, WriteError

BATCH_ENTRIES = 1000
BATCH_BYTES = 1 << 20


class Writer:
    def __init__(self, log: Log, retry: float) -> None:
        self.on_halt: Callable[[], object] = lambda: None
        """Hears that the run should go no further: it was stopped, or it can't be written."""
        self.queued_bytes = 0
        self._log = log
        self._retrying = tenacity.AsyncRetrying(
            retry=tenacity.retry_if_exception(
                lambda error: isinstance(error, Exception) and not isinstance(error, Refusal)
            ),
            wait=tenacity.wait_random_exponential(multiplier=0.1, max=1),
            stop=tenacity.stop_after_delay(retry),
            reraise=True,
        )
        self._queue: list[bytes] = []
        # How many entries the log has acknowledged, which is the index of the first in the queue.
        self._written = 0
        self._latest: Mark | None = None
        # The log has been checked up to this entry.
        self._checked: Mark | None = None
        self._is_check_due = False
        self._working: asyncio.Task[None] | None = None
        self._failure: WriteError | None = None
        self._loss: WriteError | None = None

    def push(self, event: bytes) -> None:
        self._queue.append(event)
        self.queued_bytes += len(event)
        self._working = self._working or asyncio.create_task(self._work())

    def check(self) -> None:
        """Looks for a stop, and for entries that the log has lost."""
        self._is_check_due = True
        self._working = self._working or asyncio.create_task(self._work())

    async def drain(self) -> None:
        """Waits until all is written, or has failed. Cancelling this stops no write."""
        if self._working:
            await asyncio.shield(self._working)

    async def finish(self) -> None:
        """The same, and raises if any event was lost."""
        await self.drain()
        if error := self._failure or self._loss:
            raise error

    async def close(self, ending: bytes, failed: bytes) -> None:
        """Writes a last event: `ending`, or if writing has failed, `failed`. Then finishes."""
        await self.drain()
        if self._failure:
            # Its index leaves a hole for what was lost, so viewers are told of that too.
            with suppress(Exception):
                await self._append(self._written + len(self._queue), [failed])
        else:
            self.push(ending)
            self.check()
        await self.finish()

    async def _work(self) -> None:
        try:
            while not self._failure and (self._queue or self._is_check_due):
                if self._queue:
                    await self._send_batch()
                if self._is_check_due:
                    await self._check_log()
        except Exception as cause:
            self._failure = WriteError(f"cannot write to the log: {str(cause) or repr(cause)}")
            self._failure.__cause__ = cause
            self.on_halt()
        finally:
            self._working = None

    async def _send_batch(self) -> None:
        batch: list[bytes] = []
        size = 0
        for event in self._queue[:BATCH_ENTRIES]:
            if batch and size + len(event) > BATCH_BYTES:
                break
            batch.append(event)
            size += len(event)
        # A retry has the same indexes, so an entry that did arrive the first time shows once.
        entry_id: str = await self._retrying(self._append, self._written, batch)
        del self._queue[: len(batch)]
        self.queued_bytes -= size
        self._written += len(batch)
        self._latest = Mark(entry_id, self._written - 1)
        self._checked = self._checked or self._latest

    async def _append(self, index: int, batch: list[bytes]) -> str:
        async with asyncio.timeout(CALL_TIMEOUT):
            return await self._log.append(index, batch)

    async def _check_log(self) -> None:
        self._is_check_due = False
        if not self._checked:
            return
        try:
            async with asyncio.timeout(CALL_TIMEOUT):
                progress = await self._log.progress(self._checked, self._written)
        except Refusal:
            raise
        except Exception:
            # The next check covers the same entries.
            return
        if progress.next < self._written:
            # The rest of the run is still worth writing, so this is only raised at its end.
            self._loss = WriteError("the log has lost entries that it had acknowledged")
        self._checked = self._latest
        if progress.stopped:
            self.on_halt()
