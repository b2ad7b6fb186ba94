"""What a run or a lane asks for in its first entry, and the checks on what the caller gave."""

import re
from typing import NamedTuple

from ._events import Fields

MOST_NAME_CHARACTERS = 100


class Claim(NamedTuple):
    beside: bool = False
    within: str | None = None
    name: str | None = None
    key: str | None = None


def claim_event(claim: Claim) -> Fields:
    """A gateway would take a wrong field for a bad event, and the run would claim nothing."""
    if not isinstance(claim.beside, bool):
        raise ValueError("`beside` must be True or False")
    if claim.name is not None and not (
        is_text(claim.name) and len(claim.name) <= MOST_NAME_CHARACTERS
    ):
        raise ValueError(f"`name` must be a text of 1 to {MOST_NAME_CHARACTERS} characters")
    if claim.key is not None and not is_text(claim.key):
        raise ValueError("`key` must be a text that is not empty")
    data = {field: value for field, value in claim._asdict().items() if value}
    return {"type": "run/claim", "data": data} if data else {"type": "run/claim"}


def is_text(value: object) -> bool:
    """Half of a surrogate pair is no character."""
    return isinstance(value, str) and bool(re.fullmatch(r"[^\ud800-\udfff]+", value))
