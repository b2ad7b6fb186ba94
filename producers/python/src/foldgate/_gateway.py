"""Requests to a gateway's routes for sessions."""

import inspect
import json
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass

import aiohttp

from ._log import Refusal

PASSING_STATUSES = (408, 429, 500, 502, 504)

Token = str | Callable[[str], Awaitable[str]]
Query = dict[str, str | int]


class Unavailable(ConnectionError):
    """The gateway answered 503."""


@dataclass
class Gateway:
    url: str
    token: Token | None
    # It can only be made inside the event loop.
    _client: aiohttp.ClientSession | None = None

    def __post_init__(self) -> None:
        if not self.url.startswith(("http://", "https://")):
            raise ValueError("a URL must be a gateway's; for Redis, pass a client")

    async def request(
        self,
        session: str,
        route: str,
        query: Query,
        body: bytes | None = None,
        *,
        method: str | None = None,
        kind: str = "application/x-ndjson",
        to: str | None = None,
    ) -> tuple[str, Mapping[str, str]]:
        """Makes one try, and gives the answer's text and headers.

        An empty `route` is the session itself, and an empty `session` is all those with the query's
        `prefix`. `to` is another session that the token must be for.
        """
        headers = {"content-type": kind}
        if token := self.token:
            subject = session or f"{query['prefix']}*"
            bearer = token if isinstance(token, str) else await token_from(token, subject, to)
            headers["authorization"] = f"Bearer {bearer}"
        self._client = self._client or aiohttp.ClientSession()
        async with self._client.request(
            method or ("POST" if body else "GET"),
            f"{self.url.rstrip('/')}/v1/sessions/{session}/{route}".rstrip("/"),
            params=query,
            headers=headers,
            data=body,
            allow_redirects=False,
        ) as response:
            text = await response.text(errors="replace")
        if 200 <= response.status < 300:
            return text, response.headers
        status = response.status
        reason = f"the gateway answered {status}: {detail_of(text)[:500]}"
        if status == 503:
            raise Unavailable(reason)
        raise ConnectionError(reason) if status in PASSING_STATUSES else Refusal(reason, status)

    async def aclose(self) -> None:
        if client := self._client:
            self._client = None
            await client.close()


def token_from(make: Callable[..., Awaitable[str]], session: str, to: str | None) -> Awaitable[str]:
    """A function whose tokens are for many sessions need not have the parameter `to`."""
    if to and "to" in inspect.signature(make).parameters:
        return make(session, to=to)
    return make(session)


def detail_of(problem: str) -> str:
    """A proxy's answer may be any text."""
    try:
        detail = json.loads(problem)["detail"]
    except (ValueError, LookupError, TypeError):
        return problem
    return detail if isinstance(detail, str) else problem
