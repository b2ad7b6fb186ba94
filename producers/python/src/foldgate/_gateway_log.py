"""A log behind a gateway, for a backend with no Redis connection."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

import httpx

from ._log import CALL_TIMEOUT, Log, Mark, Progress, Refusal

PASSING_STATUSES = (408, 429, 500, 502, 503, 504)

Token = str | Callable[[str], Awaitable[str]]


class GatewayLogs:
    def __init__(self, url: str, token: Token | None) -> None:
        if httpx.URL(url).scheme not in ("http", "https"):
            raise ValueError("a URL must be a gateway's; for Redis, pass a client")
        self.client = httpx.AsyncClient(base_url=url, timeout=CALL_TIMEOUT)
        self.token = token

    def open(self, session: str, writer: str) -> Log:
        return GatewayLog(self, session, writer)

    async def aclose(self) -> None:
        await self.client.aclose()


@dataclass
class GatewayLog:
    logs: GatewayLogs
    session: str
    writer: str

    async def append(self, index: int, events: list[bytes]) -> str:
        response = await self._request("events", {"index": index}, b"\n".join(events))
        if "foldgate-last-entry" not in response.headers:
            raise Refusal("the server is not a gateway that knows writers")
        return response.headers["foldgate-last-entry"]

    async def progress(self, since: Mark, written: int) -> Progress:
        answer = (await self._request("progress", {"from": since.id, "index": since.number})).json()
        return Progress(answer["next"], answer["stopped"])

    async def _request(
        self, route: str, query: dict[str, str | int], body: bytes | None = None
    ) -> httpx.Response:
        headers = {"content-type": "application/x-ndjson"}
        if token := self.logs.token:
            bearer = token if isinstance(token, str) else await token(self.session)
            headers["authorization"] = f"Bearer {bearer}"
        response = await self.logs.client.request(
            "POST" if body else "GET",
            f"/v1/sessions/{self.session}/{route}",
            params={"writer": self.writer, **query},
            headers=headers,
            content=body,
        )
        if response.is_success:
            return response
        failure = ConnectionError if response.status_code in PASSING_STATUSES else Refusal
        raise failure(f"the gateway answered {response.status_code}: {response.text[:500]}")
