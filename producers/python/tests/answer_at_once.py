"""Twenty workers are given the same answer to an approval: `answer_at_once.py URL BODY`.

`URL` is Redis's or a gateway's. It prints each outcome, and `removed` whenever the tool runs.
"""

import asyncio
import multiprocessing
import os
import sys

from ag_ui.core import RunAgentInput
from pydantic_ai import Agent
from pydantic_ai.models.function import FunctionModel
from pydantic_ai.ui.ag_ui import AGUIAdapter
from redis.asyncio import Redis

from foldgate import Producer, ag_ui_request

WORKERS = 20
PATIENCE = 120


def report(news):
    os.write(sys.stdout.fileno(), f"{news}\n".encode())


async def work(url, body, ready, decided):
    async def tokens(_messages, _info):
        yield "Done"

    def remove():
        report("removed")
        # The winner goes on until every loser's claim is in the log.
        decided.wait(PATIENCE)
        return "Removed"

    def agent(_):
        assistant = Agent(FunctionModel(stream_function=tokens))
        assistant.tool_plain(requires_approval=True)(remove)
        return AGUIAdapter(assistant, body).run_stream()

    producer = Producer(Redis.from_url(url) if url.startswith("redis:") else url)
    ready.wait(PATIENCE)
    outcome = await producer.run("s", agent, request=ag_ui_request(body))
    report(outcome)
    await producer.aclose()
    if outcome == "duplicate":
        decided.wait(PATIENCE)


if __name__ == "__main__":
    # Forking spares each worker the imports, which cost far more than its run.
    context = multiprocessing.get_context("fork")
    barriers = context.Barrier(WORKERS), context.Barrier(WORKERS)
    arguments = sys.argv[1], RunAgentInput.model_validate_json(sys.argv[2]), *barriers
    for _ in range(WORKERS):
        context.Process(target=lambda: asyncio.run(work(*arguments))).start()
