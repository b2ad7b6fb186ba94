"""Any value as JSON's own types, without the objects that could hold instructions or keys."""

import dataclasses
import json
import os
import sys
from base64 import b64encode
from collections import deque
from collections.abc import Callable, Mapping, Set
from datetime import date, time, timedelta
from decimal import Decimal
from enum import Enum
from functools import lru_cache, partial
from math import isfinite
from pathlib import PurePath
from typing import Any
from uuid import UUID

Holders = set[int]
"""The ids of the objects that a value is inside, by which a cycle is found."""
Convert = Callable[[Any, Holders], Any]

AS_THEY_ARE = frozenset({str, int, bool, type(None)})

FRAMEWORKS = ("agents.", "google.adk.", "langchain", "langgraph.", "pydantic_ai.")
"""Their agents, models, tools and settings are dataclasses or Pydantic models, as events are."""
FRAMEWORK_DATA = (
    "agents.items.",
    "agents.stream_events.",
    "agents.tool.ToolOrigin",
    "agents.tool.ToolOutput",
    "google.adk.events.",
    "google.adk.models.llm_response.",
    "google.adk.tools.tool_confirmation.",
    "langchain_core.documents.",
    "langchain_core.messages.",
    "langchain_core.outputs.",
    "langgraph.types.",
    "pydantic_ai.messages.",
    "pydantic_ai.ui.",
)
"""All that is written of those frameworks' classes."""
AGENTS = ("agents.agent.", "google.adk.agents.base_agent.", "pydantic_ai.agent.abstract.")


def plain(value: Any, holders: Holders | None = None) -> Any:
    """A copy that `json.dumps` takes. An object that is no data is `{"omitted": its class}`."""
    kind: type = type(value)
    if kind in AS_THEY_ARE:
        return value
    holders, identity = holders or set(), id(value)
    if identity in holders:
        return omitted(value, holders)
    holders.add(identity)
    copy = converter(kind)(value, holders)
    holders.remove(identity)
    return copy


@lru_cache(maxsize=1024)
def lineage(kind: type) -> tuple[str, ...]:
    """The full names of a class and its bases, which tell whose it is with no import."""
    names = (f"{base.__module__}.{base.__name__}" for base in kind.__mro__)
    # Many applications have a package of their own with the name of OpenAI's.
    has_sdk = hasattr(sys.modules.get("agents"), "RunResultStreaming")
    return tuple(name for name in names if has_sdk or not name.startswith("agents."))


def descends(kind: type, *prefixes: str) -> bool:
    return any(name.startswith(prefixes) for name in lineage(kind))


@lru_cache(maxsize=1024)
def converter(kind: Any) -> Convert:
    for kinds, convert in STANDARD:
        if issubclass(kind, kinds):
            return convert
    if descends(kind, "pydantic.networks.", "pydantic_core._pydantic_core.Url"):
        return lambda url, _: str(url)
    if descends(kind, *AGENTS):
        return lambda agent, holders: {"name": plain(getattr(agent, "name", None), holders)}
    if is_live(kind):
        return omitted
    if dataclasses.is_dataclass(kind):
        names = [it.name for it in dataclasses.fields(kind) if not it.name.startswith("_")]
        # The gateway reads an event fastest if its type comes first.
        return partial(of_dataclass, sorted(names, key=lambda name: name != "type"))
    if not descends(kind, "pydantic.main.BaseModel"):
        return of_lookalike if hasattr(kind, "model_dump") else omitted
    keys = {
        name: field.serialization_alias or name
        for name, field in kind.model_fields.items()
        if not field.exclude
    }
    # ADK's own serializer writes the `repr` of what it does not know.
    if descends(kind, "google.genai.", "google.adk."):
        return partial(of_google_model, keys)
    if descends(kind, "langchain_core."):
        return lambda model, holders: of_mapping(fields_in(model), holders)
    return OfModel(kind, keys)


def is_live(kind: type) -> bool:
    if kind.__module__.startswith("google.genai."):
        return kind.__name__.endswith(("Config", "Options", "HttpResponse"))
    is_framework = descends(kind, *FRAMEWORKS, "pydantic_settings.")
    return is_framework and not descends(kind, *FRAMEWORK_DATA)


def omitted(value: object, _: Holders) -> Any:
    return {"omitted": type(value).__name__}


def of_mapping(mapping: Mapping[Any, Any], holders: Holders) -> Any:
    return {
        key if type(key) is str else of_key(key): (
            value if type(value) in AS_THEY_ARE else plain(value, holders)
        )
        for key, value in mapping.items()
    }


def of_key(key: object) -> str:
    copy = plain(key)
    return copy if isinstance(copy, str) else json.dumps(copy)


def of_dataclass(names: list[str], value: object, holders: Holders) -> Any:
    return {name: plain(getattr(value, name, None), holders) for name in names}


def of_lookalike(model: Any, holders: Holders) -> Any:
    return plain(model.model_dump(mode="json", by_alias=True), holders)


def of_google_model(keys: dict[str, str], model: object, holders: Holders) -> Any:
    """Most of its fields are absent. A null inside a dict, such as a call's `args`, stays."""
    return {
        keys[name]: plain(value, holders)
        for name, value in vars(model).items()
        if value is not None and name in keys
    }


def fields_in(model: Any) -> dict[str, Any]:
    fields: dict[str, Any] = vars(model)
    return {**fields, **extra} if (extra := model.__pydantic_extra__) else fields


class OfModel:
    """A Pydantic model writes itself, but for the fields in which it might meet a live object."""

    def __init__(self, kind: Any, keys: dict[str, str]) -> None:
        self._keys = keys
        fields = kind.model_fields
        serializers = kind.__pydantic_decorators__.field_serializers.values()
        named = {name for serializer in serializers for name in serializer.info.fields}
        # A field's own serializer may be there to hide something, so it is never passed over.
        self._its_own = {
            name
            for name, field in fields.items()
            if name not in keys
            or {name, "*"} & named
            or "Serializer(" in f"{field.annotation}{field.metadata}"
        }

    def __call__(self, model: Any, holders: Holders) -> Any:
        try:
            others = self.others(model)
        except RecursionError:
            return omitted(model, holders)
        if others and model.__pydantic_root_model__:
            return plain(model.root, holders)
        # Nulls stay, since in a patch to the state, one is a value.
        copy = model.model_dump(mode="json", by_alias=True, exclude=set(others) or None)
        if others and isinstance(copy, dict):
            copy |= {self._keys.get(name, name): value for name, value in others.items()}
        return plain(copy, holders)

    def others(self, model: object) -> dict[str, Any]:
        return {
            name: value
            for name, value in fields_in(model).items()
            if type(value) not in AS_THEY_ARE and name not in self._its_own and not is_simple(value)
        }


def is_simple(value: Any) -> bool:
    kind: type = type(value)
    if kind in AS_THEY_ARE or isinstance(value, float | Enum | date | timedelta):
        return True
    if kind is list:
        return all(map(is_simple, value))
    if kind is dict:
        return all(map(is_simple, value)) and all(map(is_simple, value.values()))
    convert = converter(kind)
    return isinstance(convert, OfModel) and not convert.others(value)


STANDARD: list[tuple[type | tuple[type, ...], Convert]] = [
    (Enum, lambda member, holders: plain(member.value, holders)),
    (str, lambda text, _: str.__str__(text)),
    (int, lambda number, _: int(number)),
    (float, lambda number, _: float(number) if isfinite(number) else None),
    # The environment is a mapping too.
    (type(os.environ), omitted),
    (Mapping, of_mapping),
    ((list, tuple, Set, deque), lambda items, holders: [plain(it, holders) for it in items]),
    ((bytes, bytearray, memoryview), lambda data, _: b64encode(bytes(data)).decode()),
    ((date, time), lambda moment, _: moment.isoformat()),
    (timedelta, lambda span, _: span.total_seconds()),
    ((UUID, Decimal, PurePath), lambda value, _: str(value)),
    # Its message may hold secrets.
    (BaseException, lambda error, _: type(error).__name__),
]
