"""One run: its claim, its request, its agent with any lanes, and its ending."""

import asyncio
import inspect
from collections.abc import Awaitable, Callable, Iterable
from typing import Any, Concatenate, Literal

from ._claim import Claim, claim_event
from ._events import Event, encode
from ._lanes import Lanes
from ._request_key import key_of
from ._requests import without_own_rewind
from ._streams import Events, abandon
from ._track import Settings, Track
from ._writer import Writer

Write = Callable[[Event], Awaitable[None]]
"""Logs one event of a run. It waits while the buffer is full."""
Agent = Callable[Concatenate[Write, ...], Events | Awaitable[Events | Iterable[None] | None]]
Source = Agent | Events | Awaitable[Events]
Outcome = Literal["completed", "aborted", "duplicate"]


class OpenRun:
    def __init__(self, open_writer: Callable[[Writer | None], Writer], settings: Settings) -> None:
        self._settings = settings
        self._writer = open_writer(None)
        self._track = Track(self._writer, settings)
        self._lanes = Lanes(self._track, lambda: Track(open_writer(self._writer), settings))
        self._opening: asyncio.Task[None] | None = None

    async def perform(self, agent: Source, request: Iterable[Event], claim: Claim) -> Outcome:
        track, writer, request = self._track, self._writer, list(request)
        if claim.key is None:
            claim = claim._replace(key=key_of(request))
        track.push(encode(claim_event(claim), self._settings.max_event_bytes))
        # A claim takes its key for good, so its request follows even if this call is cancelled.
        opening = self._opening = asyncio.create_task(self._open(claim, request))
        try:
            await asyncio.shield(opening)
            await track.follow(lambda: self._consume(agent))
        finally:
            await asyncio.shield(self._close(opening, agent))
        if writer.is_duplicate:
            return "duplicate"
        return "completed" if track.is_complete and not writer.is_erased else "aborted"

    async def sent(self) -> None:
        """Waits until the log has the request, and all that the agent and its lanes have given."""
        if self._opening:
            await asyncio.shield(self._opening)
        await asyncio.gather(*(track.sent() for track in (self._track, *self._lanes.tracks)))

    async def _open(self, claim: Claim, request: list[Event]) -> None:
        track, writer = self._track, self._writer
        # The request waits for the verdict, so that a loser leaves only its claim in the log.
        if claim.key:
            await writer.confirm()
        # With its claim lost, the run can't know whether it has won.
        if writer.error:
            track.fail(writer.error)
        elif not writer.is_duplicate:
            for event in without_own_rewind(request) if claim.beside else request:
                track.add(event)
        # A stop counts from the claim on, so the agent only begins once that is in the log.
        await writer.drain()

    async def _consume(self, agent: Source) -> None:
        track = self._track
        if callable(agent):
            offered = {"pipe": self._lanes.pipe, "writer": self._writer.name}
            wanted = {name: offered[name] for name in offered.keys() & needs_of(agent)}
            source = agent(track.write, **wanted)
        else:
            source = agent
        events: Any = await source if inspect.isawaitable(source) else source
        # An agent that returns the `gather` of its lanes has given no events.
        if events and not (isinstance(events, list) and all(it is None for it in events)):
            await track.write_all(events)
        await self._lanes.join()

    async def _close(self, opening: asyncio.Task[None], agent: Source) -> None:
        track, lanes, writer = self._track, self._lanes, self._writer
        if not track.has_begun and not callable(agent):
            await abandon(agent)
        await asyncio.wait([opening])
        if writer.is_duplicate:
            return
        await lanes.abort()
        try:
            await track.end()
        finally:
            await track.join()
            await lanes.join()
            # Its context is the agent's error, if there is one.
            if not writer.is_erased and (unwritten := writer.error or lanes.error):
                raise unwritten


def needs_of(agent: Agent) -> set[str]:
    """The parameters after `write` that need a value. One with a default is the agent's own."""
    try:
        parameters = list(inspect.signature(agent).parameters.values())[1:]
    except (TypeError, ValueError):
        return set()
    named = (inspect.Parameter.POSITIONAL_OR_KEYWORD, inspect.Parameter.KEYWORD_ONLY)
    return {it.name for it in parameters if it.kind in named and it.default is it.empty}
