"""Whether a claim has lost to an earlier one with its key. A gateway reads the same off the log."""

from collections.abc import AsyncIterator, Callable
from typing import Literal

from ._stops import Entry, claim_in

KEY_LASTS_MS = 600_000

Verdict = Literal["winner", "duplicate", "copy"]
"""A `copy` is a winner's entry that its client sent twice, and so is no new claim."""
Range = Callable[[str, str], AsyncIterator[list[Entry]]]
"""Gives the entries from one id to another, as `XRANGE` takes them."""


class Duplicates:
    """It must be asked about one stream's claims, in their order."""

    def __init__(self, pages: Range) -> None:
        self._pages = pages
        self._verdicts: dict[str, Verdict] = {}
        # Where the search for each claim goes on, if the call that began it times out.
        self._cursors: dict[str, str] = {}
        # The first claim that was judged for each key. A winner then needs no search for each of
        # its losers.
        self._firsts: dict[str, Entry] = {}

    async def judge(self, claim: Entry, key: str) -> Verdict:
        if claim.id not in self._verdicts:
            first = self._firsts.get(key)
            is_beaten = first and compare(claim, first) == "duplicate"
            self._verdicts[claim.id] = "duplicate" if is_beaten else await self._search(claim, key)
            self._firsts.setdefault(key, claim)
        return self._verdicts[claim.id]

    async def _search(self, claim: Entry, key: str) -> Verdict:
        since = max(0, min(millis_of(claim), time_of(claim)) - KEY_LASTS_MS)
        async for page in self._pages(self._cursors.get(claim.id, f"{since}-0"), claim.id):
            for entry in page:
                if entry.id == claim.id:
                    break
                other = claim_in(entry)
                if other and other.key == key and (verdict := compare(claim, entry)):
                    return verdict
                self._cursors[claim.id] = f"({entry.id}"
        return "winner"


def compare(claim: Entry, earlier: Entry) -> Verdict | None:
    """What an earlier claim with the same key settles, if anything."""
    if claim.writer and earlier.writer == claim.writer:
        return "copy" if earlier.number == claim.number else None
    return "duplicate" if time_of(earlier) >= time_of(claim) - KEY_LASTS_MS else None


def time_of(entry: Entry) -> int:
    return (entry.imported.isdecimal() and int(entry.imported)) or millis_of(entry)


def millis_of(entry: Entry) -> int:
    return int(entry.id.partition("-")[0])
