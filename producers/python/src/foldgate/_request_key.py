"""The key of a request that answers something: the same from any tab, and for any answer."""

import hashlib
from collections.abc import Mapping

from ._events import KEY_FIELD, Event, Fields, to_json

Subject = list[object]
"""A kind of thing, and its ids."""


def with_key(events: list[Fields], subjects: list[Subject], history: list[object]) -> list[Fields]:
    """Gives each event the key as plain data, which outlives a copy or a trip through a job queue.

    `history` has the ids of the message, of any others with its id, and of their calls. Some
    producers use an id again, and then only the number of repeats tells a later step from an
    earlier one. For all others it is 0, so it does not matter how much a tab has loaded.
    """
    repeats = len(history) - len(set(map(text_of, history)))
    lines = sorted(to_json(list(map(text_of, subject))) for subject in subjects)
    key = hashlib.sha256(b"".join([b"%d" % repeats, *lines])).hexdigest()[:32]
    return [{**event, KEY_FIELD: key} for event in events]


def key_of(request: list[Event]) -> str | None:
    keys = (it[KEY_FIELD] for it in request if isinstance(it, Mapping) and KEY_FIELD in it)
    return next(keys, None)


def text_of(value: object) -> str:
    return value if isinstance(value, str) else ""
