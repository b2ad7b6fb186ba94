"""Chat backends on the real `anthropic` and `openai` packages, with the log as their only store.

As a program, it is a worker that answers one prompt: BACKEND PROVIDERS_URL GATEWAY_URL ID TEXT.
"""

import asyncio
import json
import sys

from foldgate import Producer

SESSION = "s"
PRICES = {"lamp": 40, "desk": 120, "shelf": 55, "rug": 70, "vase": 15}
TOOLS = ["price", "order", "count"]
SCHEMA = {"type": "object", "properties": {"item": {"type": "string"}}}


async def run_tool(name, item=None):
    if name == "count":
        # It never ends, so that its worker can be killed with the call open.
        await asyncio.Event().wait()
    return f"{PRICES[item]} € for the {item}" if name == "price" else f"Ordered the {item}"


class Backend:
    """The loop of requests and tools. A subclass gives its API's shapes."""

    def __init__(self, foldgate, client):
        self.foldgate, self.client = foldgate, client

    async def history(self):
        return (await self.foldgate.history(SESSION, self.format))["messages"]

    async def waiting_calls(self):
        messages = await self.history()
        answered = {id for message in messages for id in self.answered(message)}
        return [call for it in messages for call in self.calls(it) if call[0] not in answered]

    async def agent(self, write):
        # The history answers a call that was denied or cut off, so any that waits was approved.
        calls = await self.waiting_calls()
        while True:
            for id, name, arguments in calls:
                await write(self.result(id, await run_tool(name, **arguments)))
            async with await self.stream(await self.history()) as events:
                async for event in events:
                    await write(event)
            calls = await self.waiting_calls()
            if not calls or any(name == "order" for _, name, _ in calls):
                break
        for id, _, _ in calls:
            await write({"type": "approval/asked", "data": {"id": f"ask-{id}", "callId": id}})

    async def say(self, id, text, png=None):
        images = [{"type": "image", "data": png, "mediaType": "image/png"}] if png else []
        content = [*images, {"type": "text", "text": text}]
        request = [
            {"type": "chat/rewind", "data": {"from": id}},
            {"type": "user/message", "data": {"id": id, "content": content}},
        ]
        return await self.foldgate.run(SESSION, self.agent, request=request)

    async def decide(self, *verdicts):
        request = [
            {"type": "approval/decided", "data": {"callId": id, **verdict}}
            for (id, _, _), verdict in zip(await self.waiting_calls(), verdicts, strict=True)
        ]
        return await self.foldgate.run(SESSION, self.agent, request=request)


class Anthropic(Backend):
    format, path = "anthropic", "/v1/messages"

    def __init__(self, foldgate, url):
        # Each SDK is slow to import, and a worker needs only its own.
        from anthropic import AsyncAnthropic

        super().__init__(foldgate, AsyncAnthropic(api_key="dummy", base_url=url, max_retries=0))

    def stream(self, messages):
        return self.client.messages.create(
            model="mock",
            max_tokens=2048,
            thinking={"type": "enabled", "budget_tokens": 1024},
            tools=[{"name": name, "input_schema": SCHEMA} for name in TOOLS],
            messages=messages,
            stream=True,
        )

    def blocks(self, message, type):
        content = message["content"]
        return [] if isinstance(content, str) else [it for it in content if it["type"] == type]

    def calls(self, message):
        return [(it["id"], it["name"], it["input"]) for it in self.blocks(message, "tool_use")]

    def answered(self, message):
        return [block["tool_use_id"] for block in self.blocks(message, "tool_result")]

    def result(self, id, output):
        block = {"type": "tool_result", "tool_use_id": id, "content": output}
        return {"role": "user", "content": [block]}


class OpenAi(Backend):
    def __init__(self, foldgate, url):
        from openai import AsyncOpenAI

        client = AsyncOpenAI(api_key="dummy", base_url=f"{url}/v1", max_retries=0)
        super().__init__(foldgate, client)


class Responses(OpenAi):
    format, path = "openai-responses", "/v1/responses"

    def stream(self, messages):
        return self.client.responses.create(
            model="mock",
            store=False,
            include=["reasoning.encrypted_content"],
            tools=[{"type": "function", "name": name, "parameters": SCHEMA} for name in TOOLS],
            input=messages,
            stream=True,
        )

    def calls(self, item):
        is_call = item.get("type") == "function_call"
        return [(item["call_id"], item["name"], json.loads(item["arguments"]))] if is_call else []

    def answered(self, item):
        return [item["call_id"]] if item.get("type") == "function_call_output" else []

    def result(self, id, output):
        return {"type": "function_call_output", "call_id": id, "output": output}


class Chat(OpenAi):
    format, path = "openai-chat", "/v1/chat/completions"

    def stream(self, messages):
        functions = [{"name": name, "parameters": SCHEMA} for name in TOOLS]
        return self.client.chat.completions.create(
            # The mock's model names the field that its reasoning comes in.
            model="reasoning_content",
            tools=[{"type": "function", "function": function} for function in functions],
            messages=messages,
            stream=True,
        )

    def calls(self, message):
        calls = [(call["id"], call["function"]) for call in message.get("tool_calls", [])]
        return [(id, it["name"], json.loads(it["arguments"])) for id, it in calls]

    def answered(self, message):
        return [message["tool_call_id"]] if message["role"] == "tool" else []

    def result(self, id, output):
        return {"role": "tool", "tool_call_id": id, "content": output}


BACKENDS = {"anthropic": Anthropic, "responses": Responses, "chat": Chat}


async def work(name, providers_url, gateway_url, id, text):
    await BACKENDS[name](Producer(gateway_url), providers_url).say(id, text)


if __name__ == "__main__":
    asyncio.run(work(*sys.argv[1:]))
