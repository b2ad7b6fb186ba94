"""What one writer logs of a run, from its claim to its `run/end`: the run's own, or a lane's."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import aclosing
from dataclasses import dataclass

from ._events import Event, Fields, encode, prepare
from ._log import WriteError
from ._merger import Merger
from ._streams import Events, read
from ._writer import Writer

CHECK_EVERY = 0.25
HEARTBEAT = b'{"type":"heartbeat"}'


@dataclass(frozen=True)
class Settings:
    merge: float
    heartbeat: float
    max_buffer_bytes: int
    max_event_bytes: int
    raw_events: bool
    describe_error: Callable[[Exception], str | None] | None


class Track:
    def __init__(self, writer: Writer, settings: Settings) -> None:
        self.writer = writer
        self.halted = asyncio.Event()
        """The work has finished, or must."""
        self.is_complete = False
        self.has_begun = False
        self._settings = settings
        self._loop = asyncio.get_running_loop()
        self._merger = Merger(settings.merge, self._emit)
        self._wrote_at = 0.0
        self._working: asyncio.Task[None] | None = None
        self._failure: Exception | None = None
        writer.on_halt = self.halted.set

    def fail(self, error: Exception) -> None:
        # What an agent raises on being cancelled is no failure.
        if not self.halted.is_set():
            self._failure = error
            self.halted.set()

    def check_open(self) -> None:
        if self.is_complete:
            raise WriteError("the run has ended; use `append` for a later event")
        if self.halted.is_set():
            raise asyncio.CancelledError

    async def follow(self, work: Callable[[], Awaitable[None]]) -> None:
        """Does the work unless it has been halted, with heartbeats and checks of the log."""
        # The work has a task of its own, so that a stop can cancel it and not the caller.
        self._working = asyncio.create_task(self._work(work))
        ticking = asyncio.create_task(self._tick())
        try:
            await self.halted.wait()
        finally:
            self.halted.set()
            self._working.cancel()
            ticking.cancel()

    async def write_all(self, events: Events) -> None:
        async with aclosing(read(events)) as stream:
            async for event in stream:
                await self.write(event)

    async def write(self, event: Event) -> None:
        self.check_open()
        self.add(event)
        if self.writer.holds_more_than(self._settings.max_buffer_bytes):
            await self.writer.drain()
        # An agent that never waits must not keep its events from being sent.
        await asyncio.sleep(0)

    def add(self, event: Event) -> None:
        try:
            if (prepared := prepare(event, self._settings.raw_events)) is not None:
                self._merger.add(prepared)
        except Exception as error:
            # This is a failure even if the agent would have swallowed the error.
            self.fail(error)

    def push(self, event: bytes) -> None:
        self._wrote_at = self._loop.time()
        self.writer.push(event)

    def flush(self) -> None:
        self._merger.flush()

    async def sent(self) -> None:
        """Waits until the log has all that the track has been given so far."""
        self.flush()
        await self.writer.sent()

    async def end(self) -> None:
        """Writes the `run/end`, and raises why the work failed, if it did."""
        self.flush()
        reason = "error" if self._failure else "completed" if self.is_complete else "aborted"
        message, describe = None, self._settings.describe_error
        try:
            if self._failure:
                message = describe(self._failure) if describe else None
                raise self._failure
        finally:
            await self.writer.close(self._ending(reason, message), self._ending("error", None))

    async def join(self) -> None:
        """Waits for work that is slow to be cancelled. Its ending need not wait for that."""
        if self._working:
            await asyncio.wait([self._working])

    async def _work(self, work: Callable[[], Awaitable[None]]) -> None:
        try:
            if not self.halted.is_set():
                self.has_begun = True
                await work()
            self.flush()
            self.is_complete = not self.halted.is_set()
        except Exception as error:
            self.fail(error)
        except asyncio.CancelledError:
            if (task := asyncio.current_task()) and not task.cancelling():
                self.fail(RuntimeError("something that the agent awaited was cancelled"))
        finally:
            self.halted.set()

    def _emit(self, event: Fields) -> None:
        try:
            self.push(encode(event, self._settings.max_event_bytes))
        except WriteError as error:
            self.fail(error)

    async def _tick(self) -> None:
        while True:
            # All runs tick together, so that their checks share a pipeline.
            await asyncio.sleep(CHECK_EVERY - self._loop.time() % CHECK_EVERY)
            if self._loop.time() - self._wrote_at >= self._settings.heartbeat:
                self.push(HEARTBEAT)
            self.writer.check()

    def _ending(self, reason: str, message: str | None) -> bytes:
        data = {"own": True, "reason": reason} | ({"message": str(message)} if message else {})
        return encode({"type": "run/end", "data": data}, self._settings.max_event_bytes)
