"""A log behind a gateway, for a backend with no Redis connection."""

import json
from collections.abc import Mapping
from dataclasses import dataclass

from ._gateway import Gateway, Query
from ._log import Log, Mark, Progress, Refusal


@dataclass
class GatewayLogs:
    gateway: Gateway

    def open(self, session: str, writer: str) -> Log:
        return GatewayLog(self.gateway, session, writer)


@dataclass
class GatewayLog:
    gateway: Gateway
    session: str
    writer: str

    async def append(self, index: int, events: list[bytes]) -> str:
        _, headers = await self._request("events", {"index": index}, b"\n".join(events))
        if "foldgate-last-entry" not in headers:
            raise Refusal("the answer has no `Foldgate-Last-Entry` header")
        return headers["foldgate-last-entry"]

    async def append_unnumbered(self, event: bytes) -> None:
        await self.gateway.request(self.session, "events", {}, event)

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
        self, route: str, query: Query, body: bytes | None = None
    ) -> tuple[str, Mapping[str, str]]:
        query = {"writer": self.writer, **query}
        return await self.gateway.request(self.session, route, query, body)
