"""The real Pydantic AI and LangGraph, on mock models."""

import asyncio
from uuid import uuid4

import pytest
from ag_ui.core import RunAgentInput, StateDeltaEvent, StateSnapshotEvent
from ag_ui_langgraph import LangGraphAgent
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessageChunk
from langchain_core.outputs import ChatGenerationChunk
from langgraph.checkpoint.memory import MemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import interrupt
from pydantic_ai import Agent, DeferredToolRequests
from pydantic_ai.models.function import DeltaToolCall, FunctionModel
from pydantic_ai.ui.ag_ui import AGUIAdapter
from pydantic_ai.ui.vercel_ai import VercelAIAdapter
from pydantic_ai.ui.vercel_ai.request_types import SubmitMessage

from foldgate import ag_ui_request, ai_sdk_request

HI = {"id": "u1", "role": "user", "content": "Hi"}


def request_of(*messages, **fields):
    return RunAgentInput.model_validate(
        {"threadId": "s", "runId": uuid4().hex, "messages": messages, "state": {}}
        | {"tools": [], "context": [], "forwardedProps": {}, **fields}
    )


def pydantic_agent(tokens):
    model = FunctionModel(stream_function=lambda _messages, _info: tokens())
    return Agent(model, output_type=[str, DeferredToolRequests])


def graph_of(tokens, before=lambda _: {}):
    class Model(BaseChatModel):
        _llm_type = "mock"

        def _generate(self, *_, **__):
            raise NotImplementedError("it only streams")

        async def _astream(self, *_, **__):
            async for token in tokens():
                yield ChatGenerationChunk(message=AIMessageChunk(token))

    async def reply(state):
        return {"messages": [await Model().ainvoke(state["messages"])]}

    graph = StateGraph(MessagesState).add_sequence([("before", before), ("reply", reply)])
    graph = graph.add_edge(START, "before").compile(MemorySaver())
    return LangGraphAgent(name="mock", graph=graph)


def pydantic_ag_ui(producer, tokens):
    body = request_of(HI)
    events = AGUIAdapter(pydantic_agent(tokens), body).run_stream()
    return producer.run("s", events, request=ag_ui_request(body))


def pydantic_ai_sdk(producer, tokens):
    message = {"id": "u1", "role": "user", "parts": [{"type": "text", "text": "Hi"}]}
    body = SubmitMessage.model_validate({"id": "s", "messages": [message]})
    events = VercelAIAdapter(pydantic_agent(tokens), body).run_stream()
    return producer.run("s", events, request=ai_sdk_request(body))


def langgraph(producer, tokens):
    body = request_of(HI)
    return producer.run("s", graph_of(tokens).run(body), request=ag_ui_request(body))


@pytest.fixture(params=[pydantic_ag_ui, pydantic_ai_sdk, langgraph])
def backend(request):
    return request.param


def says(text):
    async def tokens():
        for token in text:
            yield token

    return tokens


async def test_a_stop_from_another_process_cancels_the_model(world, backend):
    cancelled = asyncio.Event()

    async def tokens():
        try:
            yield "Once"
            await asyncio.Event().wait()
        finally:
            cancelled.set()

    run = asyncio.create_task(backend(world.producer(), tokens))
    await world.until("running: > Hi | Once (streaming)")
    await world.stop_from_another_process()
    assert await run == "aborted"
    await cancelled.wait()
    assert world.story() == "idle: > Hi | Once (interrupted) | [aborted]"


@pytest.mark.parametrize("way", ["bytes", "gateway"])
async def test_redis_restarts_mid_run_and_every_token_shows_once(world, backend, way):
    async def tokens():
        for token in range(60):
            if token == 20:
                world.kill_redis()
            if token == 40:
                await asyncio.to_thread(world.start_redis)
            await asyncio.sleep(0.005)
            yield str(token % 10)

    assert await backend(world.producer(way), tokens) == "completed"
    await world.until(f"idle: > Hi | {'0123456789' * 6} | [completed]")


async def test_an_exception_in_the_model_fails_the_run_once(world, backend):
    async def tokens():
        yield "Half"
        await world.until("running: > Hi | Half (streaming)")
        raise RuntimeError("Broken")

    # These frameworks catch it, and send their own error event.
    await backend(world.producer(), tokens)
    story = world.story()
    assert story.startswith("failed: > Hi | Half")
    assert story.endswith("| ! Broken | [error]")


async def test_an_exception_around_the_agent_reaches_the_caller(world):
    async def agent():
        async for event in AGUIAdapter(pydantic_agent(says("Half")), request_of(HI)).run_stream():
            if event.type == "TEXT_MESSAGE_END":
                raise KeyError("secret")
            yield event

    for session, describe in [("s", None), ("described", lambda _: "Try again.")]:
        with pytest.raises(KeyError):
            await world.producer(describe_error=describe).run(session, agent())
    assert world.story() == "failed: Half (interrupted) | ! The run failed. | [error]"
    assert world.story("described") == "failed: Half (interrupted) | ! Try again. | [error]"


async def test_pydantic_ai_asks_for_an_approval_and_gets_its_answer(world):
    async def call():
        yield {0: DeltaToolCall("remove", "{}", tool_call_id="c1")}

    async def run(tokens, body):
        agent = pydantic_agent(tokens)
        agent.tool_plain(name="remove", requires_approval=True)(lambda: "Removed")
        events = AGUIAdapter(agent, body).run_stream()
        await world.producer().run("s", events, request=ag_ui_request(body))

    await run(call, request_of(HI))
    assert world.story() == "waiting: > Hi | remove awaiting-approval | ? pending | [blocked]"
    [approval] = [node["id"] for node in world.view() if node["kind"] == "approval"]
    asked = {"id": "c1", "type": "function", "function": {"name": "remove", "arguments": "{}"}}
    answer = {"interruptId": approval, "status": "resolved", "payload": {"approved": True}}
    history = HI, {"id": "a1", "role": "assistant", "toolCalls": [asked]}
    await run(says("Done"), request_of(*history, resume=[answer]))
    assert world.story() == (
        "idle: > Hi | remove completed | ? approved | [blocked] | Done | [completed]"
    )


async def test_langgraph_is_logged_without_raw_events_but_an_interrupt_keeps_its_id(world):
    def ask(_):
        interrupt({"question": "Sure?"})

    agent = graph_of(says("Done"), ask)

    async def run(body, **options):
        await world.producer(**options).run(
            "s", agent.clone().run(body), request=ag_ui_request(body)
        )

    await run(request_of(HI))
    [approval] = [node for node in world.view() if node["kind"] == "approval"]
    [pending] = agent.graph.get_state({"configurable": {"thread_id": "s"}}).interrupts
    assert (approval["id"], approval["data"]["reason"]) == (pending.id, "Sure?")
    raw = [event.get("name") for event in world.logged() if "rawEvent" in event or "event" in event]
    assert raw == ["on_interrupt"]

    answer = {"interruptId": pending.id, "status": "resolved", "payload": {"approved": False}}
    await run(request_of(HI, resume=[answer]), raw_events=True)
    assert world.story() == "idle: > Hi | ? denied | [blocked] | Done | [completed]"
    assert "RAW" in [event["type"] for event in world.logged()]


@pytest.mark.parametrize("form", ["command", "resume"])
async def test_langgraph_asks_twice_in_one_node_and_gets_both_answers(world, form):
    def ask(_):
        interrupt("First?")
        interrupt("Second?")

    agent = graph_of(says("Done"), ask)

    def run(body):
        return world.producer().run("s", agent.clone().run(body), request=ag_ui_request(body))

    await run(request_of(HI))
    for _ in range(2):
        [pending] = agent.graph.get_state({"configurable": {"thread_id": "s"}}).interrupts
        answer = {"interruptId": pending.id, "status": "resolved", "payload": "Yes"}
        if form == "command":
            assert (
                await run(request_of(HI, forwardedProps={"command": {"resume": 1}})) == "completed"
            )
        else:
            assert await run(request_of(HI, resume=[answer])) == "completed"
            assert await run(request_of(HI, resume=[answer])) == "duplicate"
    assert world.story().endswith("Done | [completed]")


async def test_pydantic_ai_and_langgraph_stream_at_once_as_lanes(world):
    def agent(_, pipe):
        pydantic = AGUIAdapter(pydantic_agent(says("One answer")), request_of(HI)).run_stream()
        graph = graph_of(says("Another")).run(request_of(HI))
        return asyncio.gather(pipe(pydantic, name="a"), pipe(graph, name="b"))

    outcome = await world.producer(merge=0).run("s", agent, request=ag_ui_request(request_of(HI)))
    assert outcome == "completed"
    rows = sorted(world.story().split(" | "))
    assert rows == ["[completed]", "a: One answer", "b: Another", "idle: > Hi"]


async def test_a_null_in_a_models_patch_stays_a_value(world):
    patch = [{"op": "replace", "path": "/x", "value": None}]
    events = StateSnapshotEvent(snapshot={"x": 1}), StateDeltaEvent(delta=patch)
    await world.producer().append("s", *events)
    assert world.logged()[1]["delta"] == patch
