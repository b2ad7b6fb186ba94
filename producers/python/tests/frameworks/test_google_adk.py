"""The real Google ADK."""

import pytest
from google.adk.agents import LlmAgent, RunConfig
from google.adk.agents.run_config import StreamingMode
from google.adk.events import Event
from google.adk.models import Gemini
from google.adk.runners import Runner
from google.adk.sessions import InMemorySessionService
from google.adk.tools import FunctionTool
from google.genai import types

from .backend import INSTRUCTIONS, Backend, order, price
from .contents import client_of, retell_content
from .conversations import Approvals, Tokens, Turns, assert_shows_the_record

CONFIRMATION = "adk_request_confirmation"
SESSION = {"user_id": "ada", "session_id": "1"}


class Adk(Backend):
    format = "gemini"

    def __init__(self, foldgate, session, url):
        super().__init__(foldgate, session)
        model = Gemini(model="gemini-mock", client=client_of(self, url))
        agent = LlmAgent(
            name="shop",
            model=model,
            instruction=INSTRUCTIONS,
            tools=[price, FunctionTool(order, require_confirmation=True)],
            sub_agents=[LlmAgent(name="clerk", model=model, instruction=INSTRUCTIONS)],
            output_key="answer",
        )
        self.sessions = InMemorySessionService()
        self.runner = Runner(
            app_name="shop", agent=agent, session_service=self.sessions, auto_create_session=True
        )

    def stream(self, parts):
        config = RunConfig(streaming_mode=StreamingMode.SSE)
        message = types.UserContent(parts)
        return self.runner.run_async(**SESSION, new_message=message, run_config=config)

    async def answer(self, prompt):
        return self.stream(prompt["content"])

    async def resume(self, verdicts):
        answers = (
            types.FunctionResponse(id=id, name=CONFIRMATION, response={"confirmed": allowed})
            for id, allowed in verdicts.items()
        )
        return self.stream([types.Part(function_response=answer) for answer in answers])

    async def restore(self, messages):
        session = await self.sessions.create_session(app_name="shop", **SESSION)
        for content in map(types.Content.model_validate, messages):
            is_prompt = content.role == "user" and content.parts[0].text
            event = Event(author="user" if is_prompt else "shop", content=content)
            await self.sessions.append_event(session, event)

    def stored(self):
        return self.sessions.get_session(app_name="shop", **SESSION)

    async def retell(self, told):
        for event in (await self.stored()).events:
            named = [*event.get_function_calls(), *event.get_function_responses()]
            # A confirmation, its answer and the results that stand in meanwhile are no messages.
            is_asking = CONFIRMATION in [it.name for it in named]
            if event.content and not (is_asking or event.actions.requested_tool_confirmations):
                retell_content(event.content, told)


class TestAdk(Turns, Tokens, Approvals):
    @pytest.fixture
    def kind(self):
        return Adk

    async def test_a_transfer_shows_as_a_call(self, start, viewer):
        backend = start()
        await backend.say("Fetch the clerk.")
        await assert_shows_the_record(viewer, backend)
        assert [reply["name"] for reply in viewer.data("assistant")] == ["shop", "clerk"]
        assert viewer.story() == (
            "idle: > Fetch the clerk. | transfer_to_agent completed | The clerk is here."
            " | [completed]"
        )

    async def test_the_state_is_the_sessions(self, start, viewer):
        backend = start()
        await backend.say("Thanks.")
        await viewer.catch_up()
        [state] = viewer.data("state")
        assert state["value"] == (await backend.stored()).state == {"answer": "Any time."}
