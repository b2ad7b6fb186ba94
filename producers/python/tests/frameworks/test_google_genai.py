"""The real `google-genai` package, with a loop of tools and with its automatic function calling."""

import pytest
from google.genai import types

from .backend import INSTRUCTIONS, Backend, price
from .contents import client_of, retell_content
from .conversations import Tokens, Turns
from .mocks.gemini import signature_of


class Gemini(Backend):
    format = "gemini"

    def __init__(self, foldgate, session, url):
        super().__init__(foldgate, session)
        self.client, self.contents = client_of(self, url).aio, []
        self.config = {"system_instruction": INSTRUCTIONS, "tools": [price]}

    async def restore(self, messages):
        self.contents = [types.Content.model_validate(message) for message in messages]

    async def retell(self, told):
        for content in self.contents:
            retell_content(content, told)

    def understood(self, request):
        """The SDK keeps each chunk as a content of its own, so texts are compared by the letter."""
        return [
            (content["role"], part | {"text": letter, "thoughtSignature": signature_of(part)})
            for content in request["contents"]
            for part in content["parts"]
            for letter in part.get("text") or [None]
        ]


class ChatWithALoop(Gemini):
    async def answer(self, prompt):
        config = self.config | {"automatic_function_calling": {"disable": True}}
        chat = self.client.chats.create(model="mock", config=config, history=self.contents)

        async def agent():
            message = prompt["content"]
            while message:
                calls = []
                async for chunk in await chat.send_message_stream(message):
                    calls += chunk.function_calls or []
                    yield chunk
                if message := [result_of(call) for call in calls]:
                    yield types.UserContent(message)
            self.contents = chat.get_history()

        return agent()


def result_of(call):
    return types.Part.from_function_response(
        name=call.name, response={"result": price(**call.args)}
    )


class AutomaticCalls(Gemini):
    async def answer(self, prompt):
        self.contents.append(types.UserContent(prompt["content"]))

        async def agent():
            chunks = []
            async for chunk in await self.client.models.generate_content_stream(
                model="mock", contents=list(self.contents), config=self.config
            ):
                chunks.append(chunk)
                yield chunk
            last = [
                it.candidates[0].content for it in chunks if it.response_id == chunk.response_id
            ]
            self.contents = [*(chunk.automatic_function_calling_history or self.contents), *last]

        return agent()


class TestGemini(Turns, Tokens):
    @pytest.fixture(params=[ChatWithALoop, AutomaticCalls])
    def kind(self, request):
        return request.param
