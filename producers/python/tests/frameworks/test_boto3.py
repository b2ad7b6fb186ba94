"""The real `boto3`, whose streams block, on Bedrock's Converse API."""

import asyncio

import boto3
import pytest

from .backend import API_KEY, INSTRUCTIONS, Backend, price
from .conversations import Tokens, Turns

TOOLS = {"tools": [{"toolSpec": {"name": "price", "inputSchema": {"json": {"type": "object"}}}}]}


class Bedrock(Backend):
    """boto3 keeps no messages, so the log is the store. The mock refuses a reply that differs."""

    format = "bedrock"

    def __init__(self, foldgate, session, url):
        super().__init__(foldgate, session)
        keys = {"aws_access_key_id": API_KEY, "aws_secret_access_key": API_KEY}
        self.client = boto3.client("bedrock-runtime", "us-east-1", endpoint_url=url, **keys)

    async def answer(self, prompt):
        return self.agent

    async def agent(self, write, pipe):
        while True:
            response = await asyncio.to_thread(
                self.client.converse_stream,
                modelId="mock",
                system=[{"text": INSTRUCTIONS}],
                toolConfig=TOOLS,
                messages=await self.history(),
            )
            await pipe(response["stream"])
            reply = (await self.history())[-1]["content"]
            results = [result_of(block["toolUse"]) for block in reply if "toolUse" in block]
            if not results:
                return
            await write({"role": "user", "content": results})

    async def restore(self, messages):
        pass

    async def retell(self, told):
        for message in await self.history():
            for block in message["content"]:
                match block:
                    case {"text": text}:
                        told.say(message["role"], text)
                    case {"reasoningContent": {"reasoningText": {"text": text}}}:
                        told.say("reasoning", text)
                    case {"toolUse": call}:
                        told.call(call["toolUseId"], call["name"], call["input"])
                    case {"toolResult": {"toolUseId": id, "content": [{"text": text}]}}:
                        told.result(id, text)


def result_of(call):
    content = [{"text": price(**call["input"])}]
    return {"toolResult": {"toolUseId": call["toolUseId"], "content": content}}


class TestBedrock(Turns, Tokens):
    @pytest.fixture
    def kind(self):
        return Bedrock
