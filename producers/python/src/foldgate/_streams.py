"""Reads a framework's stream without blocking the loop, and stops its work if it is left early."""

import asyncio
import inspect
from collections.abc import (
    AsyncGenerator,
    AsyncIterable,
    AsyncIterator,
    Collection,
    Iterable,
    Mapping,
)
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from contextvars import copy_context
from typing import Any, Protocol

from ._events import Event, refuse_pydantic_ai
from ._langgraph import labeller
from ._plain import descends

END = object()


class StreamedRun(Protocol):
    """What the OpenAI Agents SDK's `Runner.run_streamed` gives."""

    def stream_events(self) -> AsyncIterable[Event]: ...
    def cancel(self) -> None: ...


Events = AsyncIterable[Event] | Iterable[Event] | StreamedRun


def is_events(value: object) -> bool:
    refuse_pydantic_ai(value)
    return isinstance(value, AsyncIterable | Iterable) or streamed_run(value) is not None


async def read(events: Any) -> AsyncGenerator[Event, None]:
    refuse_pydantic_ai(events)
    run, label = streamed_run(events), None
    source = events.stream_events() if run is events else events
    stream: AsyncIterator[Any]
    stream = aiter(source) if isinstance(source, AsyncIterable) else each_of(source)
    try:
        async for event in stream:
            # A graph has settled on its default mode by its first event.
            label = label or labeller(call_of(source))
            yield label(event)
    except BaseException:
        # This comes first, since closing the Agents SDK's stream waits for its run to finish.
        if run:
            run.cancel()
        if isinstance(source, AsyncIterable) and not inspect.isasyncgen(source):
            await close(source)
        raise
    finally:
        # Agents keep cancel scopes open across their yields, which only this task may leave.
        if inspect.isasyncgen(stream):
            await stream.aclose()
    if run:
        # The SDK streams neither its approvals nor a failure that comes before its first event.
        if error := getattr(run, "run_loop_exception", None):
            raise error
        for approval in getattr(run, "interruptions", ()):
            yield approval


async def abandon(events: object) -> None:
    """Stops a stream that will never be read. Its request may be under way all the same."""
    if run := streamed_run(events):
        run.cancel()
    else:
        await close(events)


async def close(stream: Any) -> None:
    # The run is ending for a reason of its own, which a failure here must not replace.
    with suppress(Exception):
        closing = (getattr(stream, "aclose", None) or stream.close)()
        if inspect.isawaitable(closing):
            await closing


def call_of(events: object) -> Mapping[str, Any]:
    """The arguments that a generator was made with, which say what its events do not."""
    frame = getattr(events, "ag_frame", None) or getattr(events, "gi_frame", None)
    return dict(frame.f_locals) if frame else {}


def streamed_run(events: object) -> Any:
    """The Agents SDK's run, given itself or its `stream_events()`."""
    run = call_of(events).get("self", events)
    return run if descends(type(run), "agents.result.RunResultStreaming") else None


async def each_of(events: Any) -> AsyncIterator[Any]:
    if isinstance(events, Collection):
        for event in events:
            yield event
        return
    # Any other may wait on a socket. One thread and one context serve it from start to end,
    # as they would in a plain loop.
    iterator, context, thread = iter(events), copy_context(), ThreadPoolExecutor(1, "foldgate")
    try:
        while True:
            reading = thread.submit(lambda: context.run(next, iterator, END))
            if (event := await asyncio.wrap_future(reading)) is END:
                return
            yield event
    except BaseException:
        # boto3's own `close` would wait for the read, which this ends.
        with suppress(Exception):
            events._raw_stream.shutdown()
        closing = thread.submit(context.run, getattr(events, "close", lambda: None))
        # Nothing can interrupt any other read, so that stream is closed at its next event.
        if reading.done():
            with suppress(Exception):
                await asyncio.shield(asyncio.wrap_future(closing))
        raise
    finally:
        thread.shutdown(wait=False)
