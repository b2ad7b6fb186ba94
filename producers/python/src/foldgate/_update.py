"""The event that labels a session, and the checks on what the caller gave for it."""

from collections.abc import Mapping
from types import EllipsisType
from typing import Any

from ._claim import is_text
from ._events import Fields, find, to_json
from ._plain import plain

MOST_LABELS = 32
MOST_LABEL_CHARACTERS = 64
MOST_META_BYTES = 4096

Labels = Mapping[str, bool] | EllipsisType
Meta = Mapping[str, Any] | None | EllipsisType
"""`None` is JSON's null, so `...` stands for an argument that was not given."""


def update_event(labels: Labels, meta: Meta) -> Fields:
    """A gateway would take a wrong update for a bad event, and only viewers would hear of that."""
    data: Fields = {}
    if labels is not ...:
        data["labels"] = checked_labels(labels)
    if meta is not ...:
        data["meta"] = None if meta is None else checked_meta(meta)
    if not data:
        raise ValueError("an update has `labels`, `meta` or both")
    return {"type": "session/update", "data": data}


def checked_labels(labels: object) -> Fields:
    if not isinstance(labels, Mapping):
        raise ValueError('`labels` must be an object, such as `{"pinned": True}`')
    for label, value in labels.items():
        named = f"the label {label!r:.100}"
        if not is_text(label) or len(label) > MOST_LABEL_CHARACTERS:
            raise ValueError(f"{named} must be a text of 1 to {MOST_LABEL_CHARACTERS} characters")
        if "," in label:
            raise ValueError(f"{named} must have no comma")
        if label.startswith("-"):
            raise ValueError(f"{named} must not begin with -")
        if not isinstance(value, bool):
            raise ValueError(f"{named} must be given a boolean")
    if sum(labels.values()) > MOST_LABELS:
        raise ValueError(f"a session has at most {MOST_LABELS} labels")
    return dict(labels)


def checked_meta(meta: object) -> Fields:
    if not isinstance(meta, Mapping):
        raise ValueError("`meta` must be an object or null: a mapping or None")
    patch: Fields = plain(meta)
    if len(to_json(kept(patch, meta))) > MOST_META_BYTES:
        raise ValueError(f"a session has at most {MOST_META_BYTES} bytes of `meta`")
    return patch


def kept(patch: object, given: object) -> object:
    """The least that a merge patch leaves. `given` is the patch before it was made plain."""
    if patch is None and given is not None:
        raise ValueError("`meta` has a value, such as NaN, that JSON writes as null and so removes")
    if not isinstance(patch, dict):
        return patch
    members = {name: kept(value, find(given, [name])) for name, value in patch.items()}
    return {name: value for name, value in members.items() if value is not None}
