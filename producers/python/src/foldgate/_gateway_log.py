"""A log behind a gateway, for a backend with no Redis connection."""

import json
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass

import aiohttp

from ._log import Log, Mark, Progress, Refusal

PASSING_STATUSES = (408, 429, 500, 502, 503, 504)

Token = str | Callable[[str], Awaitable[str]]


@dataclass
class GatewayLogs:
    url: str
    token: Token | None
    # It can only be made inside the event loop.
    _client: aiohttp.ClientSession | None = None

    def __post_init__(self) -> None:
        if not self.url.startswith(("http://", "https://")):
            raise ValueError("a URL must be a gateway's; for Redis, pass a client")

    def open(self, session: str, writer: str) -> Log:
        self._client = self._client or aiohttp.ClientSession()
        return GatewayLog(self._client, self.url.rstrip("/"), self.token, session, writer)

    async def aclose(self) -> None:
        if client := self._client:
            self._client = None
            await client.close()


@dataclass
class GatewayLog:
    client: aiohttp.ClientSession
    url: str
    token: Token | None
    session: str
    writer: str

    async def append(self, index: int, events: list[bytes]) -> str:
        _, headers = await self._request("events", {"index": index}, b"\n".join(events))
        if "foldgate-last-entry" not in headers:
            raise Refusal("the answer has no `Foldgate-Last-Entry` header")
        return headers["foldgate-last-entry"]

    async def progress(self, since: Mark, written: int, is_thorough: bool) -> Progress:
        text, _ = await self._request("progress", {"from": since.id, "index": since.number})
        answer = json.loads(text)
        return Progress(answer["next"], answer["stopped"], answer["duplicate"], answer["erased"])

    async def length(self) -> int:
        text, _ = await self._request("digest", {})
        return int(json.loads(text)["events"])

    async def length_of(self, writer: str, since: str) -> int:
        # A gateway counts on from a known index, and all that is known of this one is its first.
        text, _ = await self._request("progress", {"writer": writer, "from": "0-0", "index": 0})
        return int(json.loads(text)["next"])

    async def _request(
        self, route: str, query: dict[str, str | int], body: bytes | None = None
    ) -> tuple[str, Mapping[str, str]]:
        headers = {"content-type": "application/x-ndjson"}
        if token := self.token:
            bearer = token if isinstance(token, str) else await token(self.session)
            headers["authorization"] = f"Bearer {bearer}"
        async with self.client.request(
            "POST" if body else "GET",
            f"{self.url}/v1/sessions/{self.session}/{route}",
            params={"writer": self.writer, **query},
            headers=headers,
            data=body,
            allow_redirects=False,
        ) as response:
            text = await response.text(errors="replace")
        if response.status == 200:
            return text, response.headers
        failure = ConnectionError if response.status in PASSING_STATUSES else Refusal
        raise failure(f"the gateway answered {response.status}: {text[:500]}")
