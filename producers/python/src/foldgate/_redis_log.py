"""A log in Redis, through the application's own client."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass, field
from typing import Any

from redis import exceptions
from redis.asyncio import Redis, RedisCluster

from ._duplicates import Duplicates, Verdict
from ._erasure import erasure_key, names_writer, purged_of
from ._failover import Failover
from ._log import CALL_TIMEOUT, Log, Mark, Progress, Refusal
from ._shared_reads import SharedReads, order_of
from ._stops import Entry, claim_in, ends_run_of

ENTRIES_PER_READ = 100
RENEW_EXPIRY = 1.0
COMPARE_FIRST = 1.0
FOR_EVER = -1
"""What `TTL` says of a key that never expires."""
# These errors of the server pass, as in a restart, a failover or a full Redis.
PASSING = (
    exceptions.ReadOnlyError,
    exceptions.OutOfMemoryError,
    exceptions.ClusterDownError,
    exceptions.TryAgainError,
    exceptions.AskError,
)

Command = Callable[[Any], object]
"""Adds one command to a pipeline."""


@dataclass
class Batch:
    commands: list[Command] = field(default_factory=list)
    replies: "asyncio.Task[list[Any]]" = field(init=False)


@dataclass
class RedisLogs:
    redis: Redis | RedisCluster
    stream_key: str
    event_field: str
    expire: int | None
    reads: SharedReads = field(default_factory=SharedReads)
    _batches: dict[str | None, Batch] = field(default_factory=dict)
    """One for each of a Cluster's nodes, so that a silent node holds up only its own runs."""
    _failover: Failover = field(init=False)

    def __post_init__(self) -> None:
        if not isinstance(self.redis, Redis | RedisCluster):
            raise TypeError("the destination must be a redis.asyncio client, or a gateway's URL")
        if "<session>" not in self.stream_key:
            raise ValueError("`stream_key` must contain <session>")
        # A shorter time could pass between two heartbeats.
        if self.expire is not None and not (isinstance(self.expire, int) and self.expire >= 60):
            raise ValueError("`expire` must be a whole number of seconds, from 60")
        self._failover = Failover(self.redis)

    def open(self, session: str, writer: str) -> Log:
        return RedisLog(self, self.stream_key.replace("<session>", session), writer)

    async def send(self, key: str, *commands: Command) -> list[Any]:
        """Runs commands on a key, in one pipeline with those that other runs send just then."""
        node = self._failover.node_of(key)
        if (batch := self._batches.get(node)) is None:
            batch = self._batches[node] = Batch()
            batch.replies = asyncio.create_task(self._execute(node))
        first = len(batch.commands)
        batch.commands += commands
        replies = (await asyncio.shield(batch.replies))[first : first + len(commands)]
        for reply in replies:
            if is_lasting(reply):
                raise Refusal(f"Redis refused: {reply}") from reply
            if isinstance(reply, Exception):
                raise reply
        return replies

    async def _execute(self, node: str | None) -> list[Any]:
        batch = self._batches.pop(node)
        try:
            with self._failover.watch(node):
                async with (
                    asyncio.timeout(CALL_TIMEOUT),
                    self.redis.pipeline(transaction=False) as pipe,
                ):
                    for command in batch.commands:
                        command(pipe)
                    return await pipe.execute(raise_on_error=False)
        except Exception as error:
            return [error] * len(batch.commands)


def is_lasting(reply: object) -> bool:
    if isinstance(reply, exceptions.ResponseError):
        return not isinstance(reply, PASSING) and not str(reply).startswith(("BUSY", "NOREPLICAS"))
    return isinstance(reply, exceptions.AuthenticationError)


@dataclass
class RedisLog:
    logs: RedisLogs
    key: str
    writer: str
    others: int | None = None
    """How many entries of others the log had when it was last read."""
    first: str | None = None
    """The id of the log's first entry when that was last looked at."""
    first_compared_at: float = float("-inf")
    unread: Mark | None = None
    """From here on, only the log's length says that nobody else has written."""
    renewed_at: float = float("-inf")
    seconds_left: int | None = None
    """The key's `TTL` before an unnumbered append's first try, which may have made the key."""
    duplicates: Duplicates = field(init=False)

    def __post_init__(self) -> None:
        self.duplicates = Duplicates(self._pages)

    async def append(self, index: int, events: list[bytes]) -> str:
        def add(number: int, event: bytes) -> Command:
            fields = {"writer": self.writer, "index": number, self.logs.event_field: event}
            return lambda pipe: pipe.xadd(self.key, fields)

        commands = [add(number, event) for number, event in enumerate(events, index)]
        now = time.monotonic()
        if renews := self.logs.expire and now - self.renewed_at >= RENEW_EXPIRY:
            commands.append(lambda pipe: pipe.expire(self.key, self.logs.expire))
        replies = await self.logs.send(self.key, *commands)
        if renews:
            self.renewed_at = now
        return text(replies[len(events) - 1])

    async def append_unnumbered(self, event: bytes) -> None:
        """It renews the key's life as any write does, but never cuts a longer one short."""
        commands: list[Command] = [lambda pipe: pipe.xadd(self.key, {self.logs.event_field: event})]
        if expire := self.logs.expire:
            if self.seconds_left is None:
                [self.seconds_left] = await self.logs.send(self.key, lambda it: it.ttl(self.key))
            if self.seconds_left != FOR_EVER and self.seconds_left < expire:
                commands.append(lambda pipe: pipe.expire(self.key, expire))
        await self.logs.send(self.key, *commands)

    async def progress(self, since: Mark, written: int, is_thorough: bool) -> Progress:
        """Usually the log has grown by just this writer's entries, which need not be read back.

        But the length also adds up if a trim or an erasure took as many entries as others added.
        Either changes the first entry, so that is compared too, though less often.
        """
        now = time.monotonic()
        if compares_first := is_thorough or now - self.first_compared_at >= COMPARE_FIRST:
            first, length = await self._first_and_length()
        else:
            first, length = self.first, await self.length()
        if written == 0 or length - written != self.others or first != self.first:
            progress = await self._read(self.unread or since, since.number, written)
            if progress.stopped or progress.erased or progress.next < written:
                return progress
            self.others, self.first, self.unread = length - progress.next, first, None
        else:
            progress = Progress(written, stopped=False, duplicate=False, erased=False)
            self.unread = None if compares_first else self.unread or since
        if compares_first:
            self.first_compared_at = now
        return progress

    async def length(self) -> int:
        [length] = await self.logs.send(self.key, lambda pipe: pipe.xlen(self.key))
        return int(length)

    async def length_of(self, writer: str, since: str) -> int:
        return sum([it.writer == writer async for page in self._pages(since) for it in page])

    async def _first_and_length(self) -> tuple[str | None, int]:
        page, length = await self.logs.send(
            self.key,
            lambda pipe: pipe.xrange(self.key, "-", "+", 1),
            lambda pipe: pipe.xlen(self.key),
        )
        return text(page[0][0]) if page else None, int(length)

    async def _read(self, since: Mark, expected: int, written: int) -> Progress:
        """Looks for a stop from `since` on, and for this writer's entries from `expected` on."""
        read = await self.logs.reads.entries_for(self.key, self.writer, since.id, self._pages)
        # A purge logs keyed claims again, only to show that their keys are taken.
        entries = [entry for entry in read if not (entry.purged_at and entry.imported)]
        found = await self._scan(entries, Progress(expected, False, False, False), since.number > 0)
        has_first = any(it.writer == self.writer and it.number <= since.number for it in entries)
        is_missing = not has_first or found.next < written
        if not is_missing and not any(entry.purged_at for entry in read):
            return found

        record = await self._record()
        purged = purged_of(record, self.writer)
        if not purged or order_of(since.id) > order_of(purged.through):
            return found._replace(erased=is_missing and names_writer(record, self.writer))
        later = [entry for entry in entries if order_of(entry.id) > order_of(purged.through)]
        known = Progress(max(expected, purged.next), purged.stopped, purged.duplicate, False)
        return await self._scan(later, known, has_begun=True)

    async def _scan(self, entries: list[Entry], known: Progress, has_begun: bool) -> Progress:
        """Goes on from what is known. With `has_begun`, the writer's first entry came earlier."""
        expected, stopped, duplicate, _ = known
        is_judged = False
        for entry in entries:
            if entry.writer == self.writer:
                if entry.number == 0 and not is_judged:
                    is_judged = True
                    duplicate = duplicate or await self._judge(entry) == "duplicate"
                has_begun = True
                expected += entry.number == expected
            # What came before this writer's first entry was meant for another.
            elif has_begun:
                stopped = stopped or duplicate or await self._is_stop(entry)
        return Progress(expected, stopped or duplicate, duplicate, erased=False)

    async def _is_stop(self, entry: Entry) -> bool:
        """Only a writer's first entry counts: a later one may be a replaced worker's ending."""
        if not (claim := claim_in(entry)):
            return ends_run_of(self.writer, entry)
        return not claim.beside and not claim.within and await self._judge(entry) == "winner"

    async def _judge(self, entry: Entry) -> Verdict:
        claim = claim_in(entry)
        return await self.duplicates.judge(entry, claim.key) if claim and claim.key else "winner"

    async def _pages(self, start: str, end: str = "+") -> AsyncIterator[list[Entry]]:
        while len(page := await self._page(start, end)) == ENTRIES_PER_READ:
            yield page
            start = f"({page[-1].id}"
        yield page

    async def _page(self, start: str, end: str) -> list[Entry]:
        [page] = await self.logs.send(
            self.key, lambda pipe: pipe.xrange(self.key, start, end, ENTRIES_PER_READ)
        )
        return [self._entry(text(entry_id), fields) for entry_id, fields in page]

    def _entry(self, entry_id: str, raw: dict[bytes | str, bytes | str]) -> Entry:
        fields = {text(name): text(value) for name, value in raw.items()}
        imported, event = fields.get("imported", ""), fields.get(self.logs.event_field, "")
        rest = imported, event, fields.get("purgedAt", "")
        if fields.get("writer") and fields.get("index", "").isdecimal():
            return Entry(entry_id, fields["writer"], int(fields["index"]), *rest)
        return Entry(entry_id, None, 0, *rest)

    async def _record(self) -> str | None:
        key = erasure_key(self.key)
        try:
            [record] = await self.logs.send(key, lambda pipe: pipe.get(key))
        except Refusal:
            # To a Redis user that may not read the record, an erasure or a purge is just a loss.
            return None
        return text(record) if record else None


def text(value: bytes | str) -> str:
    """Replies are bytes or text, as the client's `decode_responses` says."""
    return value.decode(errors="replace") if isinstance(value, bytes) else value
