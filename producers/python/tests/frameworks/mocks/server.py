"""Every mock model on one loopback port. It passes OpenAI's and Anthropic's requests on."""

import asyncio
from contextlib import asynccontextmanager
from functools import partial

from aiohttp import ClientSession, web
from conftest import free_port

from .bedrock import Bedrock
from .gemini import Gemini
from .script import RefusalError

# Every response has this in a header.
ACCOUNT = "account-of-the-shop"


class Models:
    def __init__(self, url):
        self.url = url
        self.requests = []
        self.open_responses = 0

    @web.middleware
    async def watch(self, request, handler):
        self.requests.append(await request.json())
        self.open_responses += 1
        try:
            return await handler(request)
        finally:
            self.open_responses -= 1


async def begin(request, content_type, status=200):
    headers = {"content-type": content_type, "x-account": ACCOUNT}
    response = web.StreamResponse(status=status, headers=headers)
    await response.prepare(request)
    return response


async def answer(mock, request):
    try:
        reply = mock.reply_to(await request.json())
    except RefusalError as error:
        return mock.refusal(str(error))
    response = await begin(request, mock.content_type)
    for frame in mock.frames(reply):
        await response.write(frame)
    if reply.stalls:
        await asyncio.Event().wait()
    return response


async def pass_on(url, request):
    body = await request.json()
    async with ClientSession() as client, client.post(url + request.path, json=body) as answered:
        response = await begin(request, answered.content_type, answered.status)
        async for data in answered.content.iter_any():
            await response.write(data)
    return response


@asynccontextmanager
async def serve_models(providers_url):
    port = free_port()
    models = Models(f"http://127.0.0.1:{port}")
    app = web.Application(middlewares=[models.watch])
    app.router.add_post(
        "/{version}/models/{model}:streamGenerateContent", partial(answer, Gemini())
    )
    app.router.add_post("/model/{model}/converse-stream", partial(answer, Bedrock()))
    for api in ("messages", "responses", "chat/completions"):
        app.router.add_post(f"/v1/{api}", partial(pass_on, providers_url))
    runner = web.AppRunner(app, handler_cancellation=True, shutdown_timeout=1)
    await runner.setup()
    try:
        await web.TCPSite(runner, "127.0.0.1", port).start()
        yield models
    finally:
        await runner.cleanup()
