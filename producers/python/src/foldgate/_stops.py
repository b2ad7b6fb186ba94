"""What another writer's entry means to a worker. A gateway's `/progress` goes by the same rules."""

import json
from typing import NamedTuple

from ._claim import MOST_NAME_CHARACTERS, Claim
from ._events import Fields


class Entry(NamedTuple):
    """An entry of a stream. One that has no `writer` has the number 0."""

    id: str
    writer: str | None
    number: int
    imported: str
    event: str
    purged_at: str
    """Present if a purge wrote it, or it was written during one."""


def claim_in(entry: Entry) -> Claim | None:
    """The claim that the entry makes, if it is a well-formed one."""
    # A search for a key passes over minutes of entries, of which few need parsing.
    if "claim" not in entry.event or (data := data_of(entry, "run/claim")) is None:
        return None
    match [data.get(field) for field in Claim._fields]:
        case [bool() | None as beside, str() | None as within, str() | None as name, key] if (
            isinstance(key, str | None) and len(name or "") <= MOST_NAME_CHARACTERS
        ):
            return Claim(bool(beside), within, name, key)
    return None


def ends_run_of(writer: str, entry: Entry) -> bool:
    """Whether it cuts that writer's run short. One for a `turn`, or its writer's `own`, may not."""
    data = data_of(entry, "run/end") or {}
    return (
        data.get("reason") in ("aborted", "interrupted", "error")
        and data.get("turn") is None
        and not data.get("own")
        and data.get("writer") in (None, writer)
    )


def data_of(entry: Entry, kind: str) -> Fields | None:
    try:
        event = json.loads(entry.event)
    except (ValueError, RecursionError):
        return None
    if not isinstance(event, dict) or event.get("type") != kind:
        return None
    data = event.get("data")
    return {} if data is None else data if isinstance(data, dict) else None
