"""The library's front: a producer, and what it does with a session."""

import re
import secrets
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

from ._claim import Claim, is_text
from ._events import Event, encode, prepare
from ._gateway import Gateway, Token
from ._gateway_log import GatewayLogs
from ._history import History, HistoryFormat
from ._log import Logs
from ._run import OpenRun, Outcome, Source
from ._sessions import Sessions
from ._track import Settings
from ._update import Labels, Meta, update_event
from ._writer import Writer

if TYPE_CHECKING:
    from redis.asyncio import Redis, RedisCluster


class Producer:
    """Writes to the logs of any number of sessions. Times are in seconds.

    Args:
        destination: A `redis.asyncio` client that reads from the primary, or a gateway's URL.
        url: For Redis: a gateway's URL, which `history`, `copy`, `purge` and `erase` ask.
        token: For a gateway: a token with the `publish` claim, and with `erase` for `purge` and
            `erase`, or an async function that gives one for a session. If that has an optional
            parameter `to`, a copy gives it the new session's id, and needs a token for both.
            To erase by prefix, it is given the pattern that the token must have, such as `alice:*`.
        stream_key: For Redis: the gateway's `stream-key`.
        event_field: For Redis: the gateway's `event-field`.
        expire: For Redis: lets a log expire this long after its last write.
        merge: How long a delta may wait for the next. 0 logs each as it is.
        heartbeat: How long a run may be quiet before a heartbeat is logged.
        retry: How long a write, or any other call to a gateway, is retried.
        max_buffer_bytes: How much may wait to be written before the agent is made to wait too.
        max_event_bytes: The gateway's `max-event-size`.
        raw_events: Keeps AG-UI's `RAW` events and `rawEvent` fields, which no view shows.
        describe_error: What viewers are told of an exception. Its own message may hold secrets,
            so by default, nothing.
    """

    def __init__(
        self,
        destination: "Redis | RedisCluster | str",
        *,
        url: str | None = None,
        token: Token | None = None,
        stream_key: str = "agent:<session>:events",
        event_field: str = "event",
        expire: int | None = None,
        merge: float = 0.03,
        heartbeat: float = 10,
        retry: float = 30,
        max_buffer_bytes: int = 8 << 20,
        max_event_bytes: int = 32 << 20,
        raw_events: bool = False,
        describe_error: Callable[[Exception], str | None] | None = None,
    ) -> None:
        if min(merge, heartbeat, retry, max_buffer_bytes, max_event_bytes) < 0:
            raise ValueError("a time or a size must not be negative")
        self._logs: Logs
        self._gateway: Gateway | None
        if isinstance(destination, str):
            if expire is not None:
                raise ValueError("`expire` needs a Redis client")
            if url is not None:
                raise ValueError("`url` needs a Redis client")
            self._gateway = Gateway(destination, token)
            self._logs = GatewayLogs(self._gateway)
        else:
            # A backend that only talks to a gateway need not have redis-py.
            from ._redis_log import RedisLogs

            self._gateway = Gateway(url, token) if url else None
            self._logs = RedisLogs(destination, stream_key, event_field, expire)
        self._retry = retry
        self._sessions = Sessions(self._gateway, retry)
        self._settings = Settings(
            merge, heartbeat, max_buffer_bytes, max_event_bytes, raw_events, describe_error
        )

    async def run(
        self,
        session: str,
        agent: Source,
        *,
        request: Iterable[Event] = (),
        beside: bool = False,
        name: str | None = None,
        key: str | None = None,
    ) -> Outcome:
        """Logs a run, and ends it however the agent does.

        A stop cancels the agent, and so does cancelling this call. Raises what the agent raised,
        or `WriteError` if events were lost.

        Args:
            agent: A stream of events, or a function that is given `write`, and may return one. If
                it has further parameters named `pipe` or `writer`, with no default, they are given
                a `Pipe`, and the name by which `stop` can end this run alone.
            request: Events that go before the agent's; see `ai_sdk_request` and `ag_ui_request`.
            beside: Goes on beside the session's open runs, and aborts none of them.
            name: Shows as `location.lane` on the run's rows. Up to 100 characters.
            key: Of a session's runs with one key within ten minutes, only the first starts its
                agent. By default, a request that answers approvals or gives a client's results
                has one.
        """
        run = OpenRun(lambda parent: self._open(session, parent), self._settings)
        with self._sessions.while_writing(session, run.sent):
            return await run.perform(agent, request, Claim(beside, name=name, key=key))

    async def append(self, session: str, *events: Event) -> None:
        """Logs events that are no run of their own, such as a title or a delete."""
        await self._append(session, self._open(session), events)

    async def update(self, session: str, *, labels: Labels = ..., meta: Meta = ...) -> None:
        """Sets or clears the session's labels, and merges its `meta`.

        It leaves open runs alone, and this producer's updates of a session are logged in the order
        of the calls. Cancelling one only ends the wait for it.

        Args:
            labels: `True` sets a label, and `False` clears it. Others stay as they are.
            meta: A JSON merge patch: a member that is `None` is removed, and `None` itself removes
                them all.
        """
        check_session(session)
        event = encode(update_event(labels, meta), self._settings.max_event_bytes)
        await self._sessions.update(session, self._logs.open(session, ""), event)

    async def stop(self, session: str, *, writer: str | None = None, wait: bool = False) -> None:
        """Ends the session's open runs for their viewers, and aborts them on any worker.

        With `writer`, it ends only that writer's. With `wait`, it returns only once the log, or
        that writer, has been quiet for a second, by when a live worker has written its ending.
        """
        if writer is not None and not (
            isinstance(writer, str) and re.fullmatch(r"[A-Za-z0-9._:@|-]{1,64}", writer)
        ):
            raise ValueError("`writer` must be 1 to 64 characters of A-Z a-z 0-9 . _ : @ | -")
        data = {"reason": "aborted"} | ({"writer": writer} if writer else {})
        stopper = self._open(session)
        await self._append(session, stopper, [{"type": "run/end", "data": data}])
        if wait:
            await stopper.wait_for_quiet(writer)

    async def switch_to(self, session: str, version: str) -> None:
        """Stops the open runs, as `stop` does, and shows another version of a prompt or an answer.

        `version` is one of the `ids` in a prompt's `versions`.
        """
        if not is_text(version):
            raise ValueError("`version` must be a text that is not empty")
        # The switch alone would end the runs only for their viewers. Workers look for a stop.
        stop = {"type": "run/end", "data": {"reason": "aborted"}}
        await self.append(session, stop, {"type": "chat/switch", "data": {"version": version}})

    async def history(self, session: str, format: HistoryFormat) -> History:
        """The session's messages, for a model's next request.

        They include all that this producer has been given so far, even by a run that is still
        going. It needs a gateway's URL, and raises `WriteError` if they can't be had.
        """
        check_session(session)
        return await self._sessions.history(session, format)

    async def copy(self, session: str, *, to: str, through: str | None = None) -> None:
        """Makes the new session `to` from what the chat shows, to the end of the message `through`.

        If `to` exists, it raises a `WriteError` whose `status` is 409. It needs a gateway's URL.
        """
        check_session(session)
        check_session(to)
        # With "" taken for no limit, a shared copy would have more than was meant.
        if through is not None and not is_text(through):
            raise ValueError("`through` must be a text that is not empty")
        await self._sessions.copy(session, to, through)

    async def purge(self, session: str) -> None:
        """Removes the bytes of deleted messages and discarded versions.

        While a run is open, it raises a `WriteError` whose `status` is 409. It needs a gateway's
        URL, and a token with `erase`.
        """
        check_session(session)
        await self._sessions.purge(session)

    async def erase(self, session: str | None = None, *, prefix: str | None = None) -> None:
        """Removes the whole session, or all whose ids start with a `prefix` that ends in `:`.

        It aborts their runs. It needs a gateway's URL, and a token with `erase`.
        """
        if session is not None and prefix is None:
            check_session(session)
            await self._sessions.erase(session)
        elif prefix is not None and session is None:
            check_prefix(prefix)
            await self._sessions.erase_all(prefix)
        else:
            raise ValueError("`erase` takes either a session's id or `prefix`")

    async def aclose(self) -> None:
        """Closes the connections to a gateway. A Redis client stays open."""
        if self._gateway:
            await self._gateway.aclose()

    async def _append(self, session: str, writer: Writer, events: Iterable[Event]) -> None:
        settings = self._settings
        prepared = (prepare(event, settings.raw_events) for event in events)
        for event in [encode(it, settings.max_event_bytes) for it in prepared if it is not None]:
            writer.push(event)

        async def sent() -> None:
            await writer.drain()
            if writer.error:
                raise writer.error

        with self._sessions.while_writing(session, sent):
            await sent()

    def _open(self, session: str, run: Writer | None = None) -> Writer:
        check_session(session)
        # The name is in every entry, so it is no longer than it takes to be new.
        name = secrets.token_urlsafe(8)
        return Writer(name, self._logs.open(session, name), self._retry, run)


def check_session(session: str) -> None:
    if not re.fullmatch(r"[A-Za-z0-9._:@|-]{1,200}", session):
        raise ValueError("a session id is 1 to 200 characters of A-Z a-z 0-9 . _ : @ | -")


def check_prefix(prefix: str) -> None:
    """Without its `:`, the prefix `user:1` would take the sessions of `user:12` too."""
    if not (isinstance(prefix, str) and re.fullmatch(r"[A-Za-z0-9._:@|-]{0,199}:", prefix)):
        raise ValueError("`prefix` must be the start of a session id, and end in `:`")
