"""The real OpenAI Agents SDK, on models of the Responses and Chat Completions APIs."""

from functools import partial

import pytest
from agents import (
    Agent,
    OpenAIChatCompletionsModel,
    OpenAIResponsesModel,
    Runner,
    function_tool,
)
from openai import AsyncOpenAI

from .backend import API_KEY, INSTRUCTIONS, Backend, order, price
from .conversations import Approvals, Tokens, Turns, assert_shows_the_record


def responses(client):
    return OpenAIResponsesModel("mock", client)


def chat(client):
    # The mock's model names the field that its reasoning comes in.
    return OpenAIChatCompletionsModel(
        "reasoning_content", client, should_replay_reasoning_content=lambda _: True
    )


class Agents(Backend):
    format = "openai-responses"

    def __init__(self, foldgate, session, url, *, model):
        super().__init__(foldgate, session)
        client = AsyncOpenAI(api_key=API_KEY, base_url=f"{url}/v1")
        model = model(self.closing.push_async_exit(client))
        self.agent = Agent(
            "shop",
            instructions=INSTRUCTIONS,
            model=model,
            tools=[function_tool(price), function_tool(order, needs_approval=True)],
            handoffs=[Agent("clerk", instructions=INSTRUCTIONS, model=model)],
        )
        self.result, self.restored = None, []

    def items(self):
        return self.result.to_input_list() if self.result else self.restored

    async def answer(self, prompt):
        items = [*self.items(), {"role": "user", "content": prompt["content"]}]
        self.result = Runner.run_streamed(self.agent, items)
        return self.result.stream_events()

    async def resume(self, verdicts):
        state = self.result.to_state()
        for approval in self.result.interruptions:
            (state.approve if verdicts[approval.call_id] else state.reject)(approval)
        self.result = Runner.run_streamed(self.agent, state)
        return self.result

    async def restore(self, messages):
        self.restored = messages

    async def retell(self, told):
        for item in self.items():
            match item:
                case {"type": "function_call"}:
                    told.call(item["call_id"], item["name"], item["arguments"])
                case {"type": "function_call_output"}:
                    told.result(item["call_id"], item["output"])
                case {"type": "reasoning"}:
                    told.say("reasoning", "".join(part["text"] for part in item["summary"]))
                case {"content": str(text)}:
                    told.say(item["role"], text)
                case _:
                    told.say(item["role"], "".join(part["text"] for part in item["content"]))


class TestAgents(Turns, Tokens, Approvals):
    @pytest.fixture(params=[responses, chat])
    def kind(self, request):
        return partial(Agents, model=request.param)

    async def test_a_handoff_shows_as_a_call(self, start, viewer):
        backend = start()
        await backend.say("Fetch the clerk.")
        await assert_shows_the_record(viewer, backend)
        assert backend.result.last_agent.name == "clerk"
        assert viewer.story() == (
            "idle: > Fetch the clerk. | transfer_to_clerk completed | The clerk is here."
            " | [completed]"
        )
