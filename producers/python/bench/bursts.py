"""The bursty load through this library, for `producers/node/bench/redis-cost.ts` to measure."""

import asyncio
import sys
from collections.abc import AsyncIterator
from itertools import cycle

from redis.asyncio import Redis

from foldgate import Producer


async def main(url: str, sessions: int, bursts: int, words: list[str]) -> None:
    async def tokens(session: int) -> AsyncIterator[dict[str, str]]:
        loop, texts = asyncio.get_running_loop(), cycle(words)
        start = loop.time() + 0.025 * session / sessions
        for burst in range(bursts):
            await asyncio.sleep(start + 0.025 * burst - loop.time())
            for _ in range(4):
                yield {"type": "text-delta", "id": "0", "delta": next(texts)}

    async with Redis.from_url(url) as redis:
        producer = Producer(redis)
        await asyncio.gather(*(producer.run(f"s{nth}", tokens(nth)) for nth in range(sessions)))


asyncio.run(main(sys.argv[1], int(sys.argv[2]), int(sys.argv[3]), sys.argv[4].split("|")))
