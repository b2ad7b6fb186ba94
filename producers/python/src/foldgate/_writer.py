"""One writer's entries on their way to the log: numbered, batched, retried, and checked."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from ._log import CALL_TIMEOUT, Log, Mark, Progress, Refusal, WriteError
from ._retry import reason_of, retrying

BATCH_ENTRIES = 1000
BATCH_BYTES = 1 << 20
CLOCK_SKEW = 10
"""How far this machine's clock may be ahead of Redis's, whose time is in each entry's id."""
QUIET = 1.0
"""A run looks for a stop four times in this long, and then writes its ending."""
MOST_WAITS_FOR_QUIET = 10


@dataclass
class Shared:
    """What the writers of a run and of its lanes have in common."""

    queued_bytes: int = 0
    is_erased: bool = False


class Writer:
    def __init__(self, name: str, log: Log, retry: float, run: "Writer | None" = None) -> None:
        """A lane's writer is given that of its `run`."""
        self.name = name
        self.on_halt: Callable[[], object] = lambda: None
        """Hears that the run should go no further: it was stopped or erased, or writing failed."""
        self.is_duplicate = False
        """Its claim has lost to an earlier one with the same key."""
        self._shared: Shared = run._shared if run else Shared()
        self._log = log
        self._opened_at = time.time()
        self._retrying = retrying(retry)
        self._queue: list[bytes] = []
        # How many entries the log has acknowledged, which is the index of the first in the queue.
        self._written = 0
        self._latest: Mark | None = None
        # The log has been checked up to this entry.
        self._checked: Mark | None = None
        self._is_check_due = False
        # Those who wait for a check that comes after this many entries.
        self._confirmations: list[tuple[int, asyncio.Event]] = []
        self._is_closing = False
        self._working: asyncio.Task[None] | None = None
        self._failure: WriteError | None = None
        self._loss: WriteError | None = None

    @property
    def is_erased(self) -> bool:
        """The log was erased with the run's entries in it, so nothing more is written."""
        return self._shared.is_erased

    @property
    def has_failed(self) -> bool:
        return self._failure is not None

    @property
    def error(self) -> WriteError | None:
        """Why events were lost, if any were."""
        return None if self.is_erased else self._failure or self._loss

    def holds_more_than(self, size: int) -> bool:
        return self._shared.queued_bytes > size

    def push(self, event: bytes) -> None:
        if self.is_erased:
            return
        self._queue.append(event)
        self._shared.queued_bytes += len(event)
        self._working = self._working or asyncio.create_task(self._work())

    def check(self) -> None:
        """Looks for a stop, and for entries that the log has lost."""
        self._is_check_due = True
        self._working = self._working or asyncio.create_task(self._work())

    async def confirm(self) -> None:
        """Waits for what has been pushed, and then for a check that misses nothing.

        If none gets through, writing fails.
        """
        confirmed = asyncio.Event()
        self._confirmations.append((self._written + len(self._queue), confirmed))
        self._working = self._working or asyncio.create_task(self._work())
        await confirmed.wait()

    async def sent(self) -> None:
        """Waits for what has been pushed so far, however much follows it.

        It raises if that can't be written.
        """
        if self._queue:
            await self.confirm()
        if self._failure and not self.is_erased:
            raise self._failure

    async def drain(self) -> None:
        """Waits until all is written, or has failed. Cancelling this stops no write."""
        if self._working:
            await asyncio.shield(self._working)

    async def close(self, ending: bytes, failed: bytes) -> None:
        """Writes a last event: `ending`, or if writing has failed, `failed`."""
        await self.drain()
        if self.is_erased:
            return
        if self._failure:
            # Its index leaves a hole for what was lost, so viewers are told of that too.
            with suppress(Exception):
                await self._append(self._written + len(self._queue), [failed])
        else:
            self._is_closing = True
            self.push(ending)
            self.check()
        await self.drain()

    async def wait_for_quiet(self, writer: str | None) -> None:
        """Waits until that writer, or with none, everybody, has written nothing for a while."""
        try:
            before: int = await self._retrying(self._length, writer)
            for _ in range(MOST_WAITS_FOR_QUIET):
                await asyncio.sleep(QUIET)
                after: int = await self._retrying(self._length, writer)
                if after == before:
                    return
                before = after
        except Exception as cause:
            raise WriteError(f"cannot read the log: {reason_of(cause)}") from cause
        raise WriteError("something still writes to the log, after the stop")

    async def _work(self) -> None:
        try:
            while (self._queue or self._is_check_due or self._confirmations) and not (
                self._failure or self.is_erased
            ):
                if self._queue:
                    await self._retrying(self._send_batch)
                due = sum(after <= self._written for after, _ in self._confirmations)
                if self._is_check_due or due:
                    await self._check_log(is_awaited=due > 0)
                    # One that fell due meanwhile is dropped, so that checks can't crowd out writes.
                    self._is_check_due = False
                    self._release(due)
        except Exception as cause:
            self._failure = WriteError(f"cannot write to the log: {reason_of(cause)}")
            self._failure.__cause__ = cause
            self.on_halt()
        finally:
            self._release(len(self._confirmations))
            self._working = None

    def _release(self, count: int) -> None:
        for _, confirmed in self._confirmations[:count]:
            confirmed.set()
        del self._confirmations[:count]

    async def _send_batch(self) -> None:
        is_retry = self._retrying.statistics["attempt_number"] > 1
        if is_retry and self._written == 0 and await self._find_first_batch():
            return
        if self.is_erased:
            return
        batch: list[bytes] = []
        size = 0
        for event in self._queue[:BATCH_ENTRIES]:
            if batch and size + len(event) > BATCH_BYTES:
                break
            batch.append(event)
            size += len(event)
        # A retry has the same indexes, so an entry that did arrive the first time shows once.
        entry_id = await self._append(self._written, batch)
        self._acknowledge(len(batch))
        self._latest = Mark(entry_id, self._written - 1)
        self._checked = self._checked or self._latest

    async def _find_first_batch(self) -> bool:
        """Whether the first batch arrived after all.

        Other workers take a first entry for a stop or a claim, so a second copy could abort a later
        run. After an erasure, it would bring the erased prompt back.
        """
        start = Mark(f"{int((self._opened_at - CLOCK_SKEW) * 1000)}-0", 0)
        progress = await self._progress(start, is_thorough=True)
        if progress.next == 0 and not progress.erased:
            return False
        self._acknowledge(progress.next)
        self._checked = self._latest = start
        self._heed(progress)
        return True

    def _acknowledge(self, count: int) -> None:
        self._shared.queued_bytes -= sum(map(len, self._queue[:count]))
        del self._queue[:count]
        self._written += count

    async def _progress(self, since: Mark, is_thorough: bool) -> Progress:
        async with asyncio.timeout(CALL_TIMEOUT):
            return await self._log.progress(since, self._written, is_thorough)

    async def _length(self, writer: str | None) -> int:
        async with asyncio.timeout(CALL_TIMEOUT):
            if writer and self._latest:
                return await self._log.length_of(writer, self._latest.id)
            return await self._log.length()

    async def _append(self, index: int, batch: list[bytes]) -> str:
        async with asyncio.timeout(CALL_TIMEOUT):
            return await self._log.append(index, batch)

    async def _check_log(self, is_awaited: bool) -> None:
        if not self._checked or self.is_erased:
            return
        try:
            if is_awaited or self._is_closing:
                # No check follows the last one, and a failure is just when entries may be lost.
                progress: Progress = await self._retrying(self._progress, self._checked, True)
            else:
                progress = await self._progress(self._checked, is_thorough=False)
        except Exception as error:
            if is_awaited or isinstance(error, Refusal):
                raise
            # The next check covers the same entries.
            return
        if progress.next < self._written:
            # The rest of the run is still worth writing, so this is only raised at its end.
            self._loss = WriteError("the log has lost entries that it had acknowledged")
        self._checked = self._latest
        self._heed(progress)

    def _heed(self, progress: Progress) -> None:
        self.is_duplicate |= progress.duplicate
        self._shared.is_erased |= progress.erased
        if progress.stopped or progress.erased:
            self.on_halt()
