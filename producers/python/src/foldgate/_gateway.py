"""Requests to a gateway's routes for one session."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass

import aiohttp

from ._log import Refusal

PASSING_STATUSES = (408, 429, 500, 502, 503, 504)

Token = str | Callable[[str], Awaitable[str]]
Query = dict[str, str | int]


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
        self, session: str, route: str, query: Query, body: bytes | None = None
    ) -> tuple[str, Mapping[str, str]]:
        """Makes one try, and gives the answer's text and headers."""
        headers = {"content-type": "application/x-ndjson"}
        if token := self.token:
            bearer = token if isinstance(token, str) else await token(session)
            headers["authorization"] = f"Bearer {bearer}"
        self._client = self._client or aiohttp.ClientSession()
        async with self._client.request(
            "POST" if body else "GET",
            f"{self.url.rstrip('/')}/v1/sessions/{session}/{route}",
            params=query,
            headers=headers,
            data=body,
            allow_redirects=False,
        ) as response:
            text = await response.text(errors="replace")
        if response.status == 200:
            return text, response.headers
        failure = ConnectionError if response.status in PASSING_STATUSES else Refusal
        raise failure(f"the gateway answered {response.status}: {text[:500]}")

    async def aclose(self) -> None:
        if client := self._client:
            self._client = None
            await client.close()
