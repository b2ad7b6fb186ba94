"""The real Pydantic AI, with its own events."""

import pytest
from pydantic_ai import Agent, DeferredToolRequests, DeferredToolResults, Tool
from pydantic_ai.models.anthropic import AnthropicModel
from pydantic_ai.providers.anthropic import AnthropicProvider
from pydantic_ai.ui.vercel_ai import VercelAIAdapter
from pydantic_ai.ui.vercel_ai.request_types import UIMessage

from foldgate import pydantic_ai_events

from .backend import API_KEY, INSTRUCTIONS, Backend, order, price
from .conversations import Approvals, Tokens, Turns

SPEAKERS = {"user-prompt": "user", "text": "assistant", "thinking": "reasoning"}


class PydanticAi(Backend):
    format = "ai-sdk"

    def __init__(self, foldgate, session, url):
        super().__init__(foldgate, session)
        provider = AnthropicProvider(api_key=API_KEY, base_url=url)
        self.closing.push_async_exit(provider.client)
        self.agent = Agent(
            AnthropicModel("mock", provider=provider),
            instructions=INSTRUCTIONS,
            tools=[price, Tool(order, requires_approval=True)],
            output_type=[str, DeferredToolRequests],
        )
        self.messages = []

    async def events(self, *prompt, **options):
        run = self.agent.run_stream_events(*prompt, message_history=self.messages, **options)
        async with run as events:
            async for event in events:
                yield event
        self.messages = event.result.all_messages()

    async def answer(self, prompt):
        return pydantic_ai_events(self.events(prompt["content"]))

    async def resume(self, verdicts):
        results = DeferredToolResults(approvals=verdicts)
        return pydantic_ai_events(self.events(deferred_tool_results=results))

    async def restore(self, messages):
        self.messages = VercelAIAdapter.load_messages(list(map(UIMessage.model_validate, messages)))

    async def retell(self, told):
        for part in (part for message in self.messages for part in message.parts):
            if part.part_kind == "tool-call":
                told.call(part.tool_call_id, part.tool_name, part.args)
            elif part.part_kind == "tool-return":
                # The AI SDK's chunk for a denial has no text.
                if part.outcome != "denied":
                    told.result(part.tool_call_id, part.content)
            else:
                told.say(SPEAKERS[part.part_kind], part.content)


class TestPydanticAi(Turns, Tokens, Approvals):
    @pytest.fixture
    def kind(self):
        return PydanticAi
