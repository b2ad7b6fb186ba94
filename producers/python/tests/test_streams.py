"""How a framework's stream is read, and how a stop reaches the work behind it."""

import asyncio
import threading
from contextvars import ContextVar
from typing import TypedDict

import pytest
from agents import Agent, Model, RunConfig, Runner
from conftest import delta, eventually
from langgraph.config import get_stream_writer
from langgraph.graph import StateGraph
from pydantic_ai import Agent as PydanticAgent
from pydantic_ai import DeferredToolRequests, DeferredToolResults
from pydantic_ai.messages import PartStartEvent, TextPart
from pydantic_ai.models.function import FunctionModel
from pydantic_ai.models.test import TestModel as CallsEveryTool
from pydantic_ai.ui.vercel_ai import VercelAIAdapter
from pydantic_ai.ui.vercel_ai.request_types import UIMessage

from foldgate import pydantic_ai_events

PROMPT = [{"type": "user/message", "data": {"id": "u1", "content": "Hi"}}]


async def test_a_graphs_only_mode_is_named_though_its_events_do_not_show_it(world):
    class State(TypedDict):
        n: int

    def count(state):
        get_stream_writer()("counting")
        return {"n": 1}

    graph = StateGraph(State).add_node(count).set_entry_point("count").compile()
    modes = {None: [{"count": {"n": 1}}], "values": [{"n": 0}, {"n": 1}], "custom": ["counting"]}
    for stream in (graph.stream, graph.astream):
        for subgraphs in (False, True):
            for mode, given in modes.items():
                session = f"{stream.__name__}-{subgraphs}-{mode}"
                events = stream({"n": 0}, stream_mode=mode, subgraphs=subgraphs)
                await world.producer().run(session, events)
                parts = [{"type": mode or "updates", "ns": [], "data": it} for it in given]
                assert world.logged(session)[1:-1] == parts


async def test_a_blocking_stream_holds_up_nothing_and_is_closed_after_a_stop(world):
    may_go_on, closed, user = threading.Event(), threading.Event(), ContextVar("user")

    def blocking():
        try:
            yield delta(user.get())
            may_go_on.wait(60)
            yield delta("late")
        finally:
            closed.set()

    user.set("Ada")
    stream = blocking()
    run = asyncio.create_task(world.producer().run("s", stream))
    await world.until("running: Ada (streaming)")
    await world.producer().stop("s")
    assert await run == "aborted"
    may_go_on.set()
    await eventually(closed.is_set)
    assert world.story() == "idle: Ada (interrupted) | [aborted]"


class SilentModel(Model):
    """It never answers."""

    is_asked = False
    get_response = None

    async def stream_response(self, *args, **options):
        self.is_asked = True
        try:
            yield await asyncio.Future()
        finally:
            self.is_asked = False


async def start_run():
    model = SilentModel()
    config = RunConfig(tracing_disabled=True)
    result = Runner.run_streamed(Agent(name="guide", model=model), "Hi", run_config=config)
    await eventually(lambda: model.is_asked)
    return result, model


@pytest.mark.parametrize(
    "agent_of",
    [
        lambda result: result,
        lambda result: result.stream_events(),
        lambda result: lambda write: result,
        lambda result: lambda write, pipe: pipe(result),
    ],
)
async def test_a_stop_cancels_the_agents_sdks_run(world, agent_of):
    result, model = await start_run()
    run = asyncio.create_task(world.producer().run("s", agent_of(result)))
    await eventually(lambda: any("new_agent" in event for event in world.logged()))
    await world.producer().stop("s")
    assert await run == "aborted"
    await eventually(lambda: not model.is_asked)


async def test_a_duplicate_cancels_the_run_that_it_never_reads(world):
    await world.producer().run("s", [], key="k")
    result, model = await start_run()
    assert await world.producer().run("s", result.stream_events(), key="k") == "duplicate"
    await eventually(lambda: not model.is_asked)


async def test_pydantic_ai_waits_for_an_approval_and_resumes_from_the_history(world):
    agent = PydanticAgent(
        CallsEveryTool(custom_output_text="Booked."), output_type=[str, DeferredToolRequests]
    )

    @agent.tool_plain(requires_approval=True)
    def book() -> None: ...

    producer = world.producer("gateway")
    await producer.run("s", pydantic_ai_events(agent.run_stream_events("Hi")), request=PROMPT)
    assert world.story() == "waiting: > Hi | book awaiting-approval | ? pending | [blocked]"
    assert world.data_of("turn")["usage"]["inputTokens"] > 0
    call = world.data_of("approval")["callId"]

    async def resume(write):
        history = await producer.history("s", "ai-sdk")
        messages = VercelAIAdapter.load_messages([UIMessage(**it) for it in history["messages"]])
        answers = DeferredToolResults(approvals={call: True})
        events = agent.run_stream_events(message_history=messages, deferred_tool_results=answers)
        return pydantic_ai_events(events)

    answer = {"type": "approval/decided", "data": {"id": call, "outcome": "approved"}}
    await producer.run("s", resume, request=[answer])
    story = "idle: > Hi | book completed | ? approved | [blocked] | Booked. | [completed]"
    assert world.story() == story


async def test_pydantic_ais_failure_is_raised_and_its_message_is_not_logged(world):
    async def answer(messages, info):
        yield "So"
        raise OSError("secret")

    events = PydanticAgent(FunctionModel(stream_function=answer)).run_stream_events("Hi")
    with pytest.raises(OSError, match="secret"):
        await world.producer().run("s", pydantic_ai_events(events))
    assert world.story().endswith("! The run failed. | [error]")
    assert "secret" not in str(world.logged())


async def test_pydantic_ais_own_events_are_refused_with_the_helpers_name(world):
    stream = PydanticAgent(CallsEveryTool()).run_stream_events("Hi")
    for events in (stream, [PartStartEvent(index=0, part=TextPart("a"))]):
        with pytest.raises(TypeError, match="pydantic_ai_events"):
            await world.producer().run("s", events)
