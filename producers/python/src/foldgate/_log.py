"""What a writer needs of a log, whether it reaches it through Redis or a gateway."""

from typing import NamedTuple, Protocol

CALL_TIMEOUT = 5.0
"""How many seconds one call to a log may take."""


class WriteError(Exception):
    """Events did not reach the log or stay there, or it could not be read, copied or removed."""

    @property
    def status(self) -> int | None:
        """The HTTP status, if a gateway refused the call for good."""
        return self.__cause__.status if isinstance(self.__cause__, Refusal) else None


class Refusal(Exception):
    """A failure that another try would not cure."""

    def __init__(self, reason: str, status: int | None = None) -> None:
        super().__init__(reason)
        self.status = status


class Mark(NamedTuple):
    """A place in the log, and the index of the writer's first entry from there on."""

    id: str
    number: int


class Progress(NamedTuple):
    next: int
    """The first of the writer's indexes that was not found."""
    stopped: bool
    """Somebody else has stopped the run, or claimed the session."""
    duplicate: bool
    """The writer's claim was among the entries read, and has lost to one with its key."""
    erased: bool
    """The log that the writer wrote to has been erased."""


class Log(Protocol):
    """One writer's way to one session's log. It makes one call at a time."""

    async def append(self, index: int, events: list[bytes]) -> str:
        """Appends events as JSON, numbered from `index`, and gives the id of the last entry."""

    async def append_unnumbered(self, event: bytes) -> None:
        """Appends one event with no writer and no number. Calling it again is a retry."""

    async def progress(self, since: Mark, written: int, is_thorough: bool) -> Progress:
        """Reads to the end of the log. The writer has appended `written` entries in all.

        Unless this `is_thorough`, news may be left for a later call.
        """

    async def length(self) -> int:
        """A count that changes whenever anybody appends."""

    async def length_of(self, writer: str, since: str) -> int:
        """A count that changes whenever that writer appends after the entry `since`."""


class Logs(Protocol):
    def open(self, session: str, writer: str) -> Log: ...
