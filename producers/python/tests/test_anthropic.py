"""The real `anthropic` package, on a mock of its API."""

import asyncio
import json
from collections import defaultdict

import pytest
from aiohttp import web
from anthropic import AsyncAnthropic
from conftest import OpenStream, eventually, free_port

from foldgate import ag_ui_request

REQUEST = ag_ui_request({"messages": [{"id": "u1", "role": "user", "content": "Hi"}]})
OPENING = {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}}
ENDING = [
    {"type": "content_block_stop", "index": 0},
    {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": {"output_tokens": 5}},
    {"type": "message_stop"},
    None,
]


def token(text):
    delta = {"type": "text_delta", "text": text}
    return {"type": "content_block_delta", "index": 0, "delta": delta}


class Api:
    """Each model's response goes on with what the test sends to its stream in `models`."""

    def __init__(self, client):
        self.client, self.models = client, defaultdict(OpenStream)

    async def create(self, model):
        messages = [{"role": "user", "content": "Hi"}]
        return await self.client.messages.create(
            model=model, max_tokens=100, messages=messages, stream=True
        )

    async def respond(self, request):
        model = (await request.json())["model"]
        response = web.StreamResponse(headers={"content-type": "text/event-stream"})
        await response.prepare(request)

        async def send(event):
            await response.write(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode())

        message = {"id": f"msg_{model}", "type": "message", "role": "assistant", "model": model}
        usage = {"input_tokens": 3, "output_tokens": 1}
        await send({"type": "message_start", "message": {**message, "content": [], "usage": usage}})
        async for event in self.models[model]:
            await send(event)
        return response


@pytest.fixture
async def api():
    port = free_port()
    async with AsyncAnthropic(api_key="dummy", base_url=f"http://127.0.0.1:{port}") as client:
        api, app = Api(client), web.Application()
        app.router.add_post("/v1/messages", api.respond)
        runner = web.AppRunner(app, handler_cancellation=True, shutdown_timeout=1)
        await runner.setup()
        await web.TCPSite(runner, "127.0.0.1", port).start()
        yield api
        await runner.cleanup()


@pytest.mark.parametrize("way", ["bytes", "gateway"])
async def test_two_models_answer_one_prompt_and_another_process_stops_one(world, api, way):
    def answer(model):
        run = world.producer(way).run(
            "s", lambda _: api.create(model), request=REQUEST, beside=True, name=model
        )
        return asyncio.create_task(run)

    slow, fast = answer("slow"), answer("fast")
    api.models["slow"].send(OPENING, token("Once"))
    await eventually(lambda: "slow: Once (streaming)" in world.story())
    api.models["fast"].send(OPENING, token("In"))
    await world.until("running: > Hi | slow: Once (streaming) | fast: In (streaming)")

    writers = {turn["name"]: turn["writer"] for turn in world.data_of("run")["openTurns"]}
    await world.stop_from_another_process(writers["slow"])
    assert await slow == "aborted"
    await eventually(lambda: api.models["slow"].is_closed)
    api.models["fast"].send(token(" brief"), *ENDING)
    assert await fast == "completed"
    assert world.story() == (
        "idle: > Hi | slow: Once (interrupted) | fast: In brief"
        " | slow: [aborted] | fast: [completed]"
    )


async def test_two_responses_stream_at_once_as_lanes_with_one_footer(world, api):
    async def agent(_, pipe):
        async def ask(model):
            await pipe(await api.create(model), name=model)

        await asyncio.gather(ask("a"), ask("b"))

    run = asyncio.create_task(world.producer().run("s", agent, request=REQUEST))
    for text in ["1", "12", "123"]:
        for model in "ab":
            api.models[model].send(*([OPENING] if text == "1" else []), token(text[-1]))
            row = f"{model}: {text} (streaming)"
            await eventually(lambda row=row: row in world.story())
    for model in "ab":
        api.models[model].send(*ENDING)
    assert await run == "completed"
    assert world.story() == "idle: > Hi | a: 123 | b: 123 | [completed]"
    assert world.data_of("turn")["usage"]["outputTokens"] == 10
