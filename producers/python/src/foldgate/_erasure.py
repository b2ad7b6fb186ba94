"""The record that a gateway leaves in Redis when it erases or purges a log."""

import json
import re
from typing import NamedTuple

from ._events import find


def erasure_key(stream_key: str) -> str:
    """The record's key has the stream's hash tag, so that a Cluster keeps the two on one node."""
    braced = re.match(r"[^{]*\{([^}]+)\}", stream_key)
    return f"foldgate:archive:erased:{{{braced[1] if braced else stream_key}}}:{stream_key}"


def names_writer(record: bytes | str | None, writer: str) -> bool:
    """Whether the record says that the writer had entries in the erased log."""
    match parsed(record):
        case {"writers": {**writers}}:
            return writer in writers
    return False


class Purged(NamedTuple):
    """What a writer would have learnt from the entries that a purge replaced, up to `through`."""

    through: str
    next: int
    stopped: bool
    duplicate: bool


def purged_of(record: bytes | str | None, writer: str) -> Purged | None:
    purge = find(parsed(record), ("purge",))
    match find(purge, ("through",)), find(purge, ("writers", writer)):
        case {"millis": int(millis), "counter": int(counter)}, {"next": int(number), **news}:
            stopped, duplicate = bool(news.get("stopped")), bool(news.get("duplicate"))
            return Purged(f"{millis}-{counter}", number, stopped, duplicate)
    return None


def parsed(record: bytes | str | None) -> object:
    try:
        return json.loads(record or "{}")
    except (ValueError, RecursionError):
        return None
