"""The lanes of one run: streams that are logged at the same time, each by a writer of its own."""

import asyncio
from collections.abc import Callable
from typing import Protocol

from ._claim import Claim, claim_event
from ._events import to_json
from ._log import WriteError
from ._streams import Events, abandon, is_events
from ._track import Track


class Pipe(Protocol):
    async def __call__(self, events: Events, /, *, name: str | None = None) -> None:
        """Logs a stream as a lane of the run, so that several can stream at once.

        It returns when the lane has ended, and raises what the stream raised. Cancelling it aborts
        the lane. `name` shows as `location.lane`.
        """


class Lanes:
    def __init__(self, run: Track, open_track: Callable[[], Track]) -> None:
        self.error: WriteError | None = None
        """The first trouble with writing a lane, which the run raises even if it was swallowed."""
        self._run, self._open_track = run, open_track
        # The lanes that have yet to write their ending.
        self._writing: dict[Track, asyncio.Task[None]] = {}
        # One for each call of `pipe` that has yet to return, which also waits for its stream.
        self._calls: set[asyncio.Event] = set()

    @property
    def tracks(self) -> list[Track]:
        return list(self._writing)

    async def pipe(self, events: Events, /, *, name: str | None = None) -> None:
        if not is_events(events):
            raise TypeError("`pipe` needs a stream of events; await a coroutine of one first")
        claim = to_json(claim_event(Claim(within=self._run.writer.name, name=name)))
        self._run.check_open()
        lane, returned = self._open_track(), asyncio.Event()
        writing = self._writing[lane] = asyncio.create_task(self._perform(lane, claim, events))
        writing.add_done_callback(lambda _: self._writing.pop(lane))
        self._calls.add(returned)
        try:
            await asyncio.shield(writing)
        finally:
            lane.halted.set()
            try:
                await asyncio.wait([writing])
                await lane.join()
                if not lane.has_begun:
                    await abandon(events)
            finally:
                self._calls.remove(returned)
                returned.set()
        # A task that the agent left going must not carry on after a stop.
        self._run.check_open()

    async def abort(self) -> None:
        """Returns once each lane has written its ending, which must come before the run's."""
        for lane in self._writing:
            lane.halted.set()
        if self._writing:
            await asyncio.wait(self._writing.values())

    async def join(self) -> None:
        """Waits until no lane is left."""
        while True:
            # A task that was just made for a lane gets to call `pipe` first.
            await asyncio.sleep(0)
            if self._calls:
                await next(iter(self._calls)).wait()
            elif self._writing:
                await asyncio.wait(self._writing.values())
            else:
                return

    async def _perform(self, lane: Track, claim: bytes, events: Events) -> None:
        run = self._run
        # An erasure hides only the writers that it found in the log, so a lane that began after it
        # would begin a new log. Hence a look before the claim, and one after it for an erasure
        # that fell between the two.
        run.flush()
        await run.writer.confirm()
        if run.halted.is_set() or lane.halted.is_set():
            return
        lane.push(claim)
        try:
            await lane.writer.drain()
            await run.writer.confirm()
            if not run.halted.is_set():
                await lane.follow(lambda: lane.write_all(events))
        finally:
            await self._close(lane)

    async def _close(self, lane: Track) -> None:
        run, writer = self._run, lane.writer
        try:
            await lane.end()
        finally:
            self.error = self.error or writer.error
            if writer.is_erased:
                run.halted.set()
            if writer.error and writer.has_failed:
                run.fail(writer.error)
                raise writer.error
        # The lane may have been the first to hear of a stop for the whole run, which must not go
        # on as if completed.
        if not lane.is_complete and not run.halted.is_set():
            await run.writer.confirm()
