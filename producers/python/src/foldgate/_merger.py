"""Joins neighbouring deltas of one part, since Redis's cost is by the entry and not by the byte."""

import asyncio
from collections.abc import Callable

from ._deltas import Delta, as_delta
from ._events import Fields

MOST_CHARACTERS = 16_384
"""Keeps a merged event far below any limit on size."""


class Merger:
    def __init__(self, wait: float, emit: Callable[[Fields], None]) -> None:
        self._wait, self._emit = wait, emit
        # The part that the last event added to.
        self._part: str | None = None
        self._held: tuple[Delta, asyncio.TimerHandle] | None = None

    def add(self, event: Fields) -> None:
        delta = as_delta(event) if self._wait > 0 else None
        if not delta or delta.part != self._part or len(delta.text) >= MOST_CHARACTERS:
            # A part's first token is one of these, so it never waits.
            self.flush()
            self._part = delta.part if delta else None
            self._emit(event)
        elif self._held:
            self._held[0].extend(delta)
            if len(self._held[0].text) >= MOST_CHARACTERS:
                self.flush()
        else:
            # The wait ends on a grid, so that the runs of a process share a pipeline. A coarser
            # one would wake Redis less often, but shorten the wait, and so merge less.
            loop, step = asyncio.get_running_loop(), self._wait / 3
            self._held = delta, loop.call_at((loop.time() + self._wait) // step * step, self.flush)

    def flush(self) -> None:
        if self._held:
            (delta, timer), self._held = self._held, None
            timer.cancel()
            self._emit(delta.event)
