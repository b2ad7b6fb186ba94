"""Which events are pieces of streamed text, and how two of them become one."""

from dataclasses import dataclass
from typing import Any

from ._delta_table import RULES
from ._events import Fields, Path, find

Rule = dict[str, Any]

BY_TYPE: dict[str | None, list[Rule]] = {}
for _rule in RULES:
    for _type in _rule["types"] or [None]:
        BY_TYPE.setdefault(_type, []).append(_rule)


@dataclass(slots=True)
class Delta:
    event: Fields
    rule: Rule
    paths: list[Path]
    """Where the event has its text, and any echoes of that."""
    text: str
    part: str
    """All else that the event says. Deltas that agree in this add to one part."""

    def extend(self, following: "Delta") -> None:
        """Adds the next delta of its part."""
        event = self.event
        self.text += following.text
        for path in self.paths:
            put(event, path, self.text)
        for path in self.rule["last"]:
            put(event, path, find(following.event, path))
        for path in self.rule["sum"]:
            put(event, path, total(find(event, path), find(following.event, path)))


def as_delta(event: Fields) -> Delta | None:
    kind = event.get("type")
    for rule in BY_TYPE.get(kind, ()) if isinstance(kind, str | None) else ():
        if any(find(event, it["path"]) not in it["values"] for it in rule["where"]):
            continue
        paths = [path for path in rule["text"] if (it := find(event, path)) and type(it) is str]
        if len(paths) != 1 or any(find(event, path) for path in rule["absent"]):
            continue
        text = find(event, paths[0])
        paths += [path for path in rule["echoes"] if find(event, path) == text]
        part = without(event, [*paths, *rule["incidental"], *rule["last"], *rule["sum"]])
        return Delta(event, rule, paths, text, f"{paths}{part}")
    return None


def without(event: Fields, paths: list[Path]) -> str:
    taken = [(path, put(event, path, 0)) for path in paths if path[0] in event]
    rest = repr(event)
    for path, value in taken:
        put(event, path, value)
    return rest


def put(event: Fields, path: Path, value: object) -> object:
    """Replaces a value, and gives the old one. One that is absent stays so."""
    parent = find(event, path[:-1])
    if type(parent) is not dict or (old := parent.get(path[-1])) is None:
        return None
    parent[path[-1]] = value
    return old


def total(one: object, other: object) -> object:
    if isinstance(one, dict) and isinstance(other, dict):
        return {name: total(one.get(name), other.get(name)) for name in one | other}
    if isinstance(one, int | float) and isinstance(other, int | float):
        return one + other
    return one if other is None else other
