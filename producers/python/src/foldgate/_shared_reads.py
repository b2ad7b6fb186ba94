"""The writers of one log check it at the same moments, and share a read.

Otherwise each lane would fetch every other's entries.
"""

import asyncio
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass, field

from ._stops import Entry

Pages = Callable[[str], AsyncIterator[list[Entry]]]


@dataclass
class Reader:
    start: tuple[int, int]
    found: list[Entry] = field(default_factory=list)


@dataclass
class Read:
    readers: dict[str | None, Reader] = field(default_factory=dict)
    failure: "asyncio.Task[Exception | None]" = field(init=False)


class SharedReads:
    def __init__(self) -> None:
        # For each stream, the read that has yet to begin. One that has begun might miss a later
        # reader's entries.
        self._due: dict[str, Read] = {}

    async def entries_for(self, key: str, writer: str, start: str, pages: Pages) -> list[Entry]:
        """From `start` on: all writers' first entries, and this one's others without events."""
        if (read := self._due.get(key)) is None:
            read = self._due[key] = Read()
            read.failure = asyncio.create_task(self._deal(key, pages))
        reader = read.readers[writer] = Reader(order_of(start))
        if failure := await asyncio.shield(read.failure):
            raise failure
        return reader.found

    async def _deal(self, key: str, pages: Pages) -> Exception | None:
        readers = self._due.pop(key).readers
        millis, counter = min(reader.start for reader in readers.values())
        try:
            async for page in pages(f"{millis}-{counter}"):
                for entry in page:
                    is_first, order = entry.number == 0, order_of(entry.id)
                    for reader in readers.values() if is_first else [readers.get(entry.writer)]:
                        if reader and order >= reader.start:
                            reader.found.append(entry if is_first else entry._replace(event=""))
        except Exception as error:
            # Every reader may have given up, and then nobody would take it from the task.
            return error
        return None


def order_of(entry_id: str) -> tuple[int, int]:
    millis, _, counter = entry_id.partition("-")
    return int(millis), int(counter)
