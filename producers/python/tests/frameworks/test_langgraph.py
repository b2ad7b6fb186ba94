"""The real LangGraph and LangChain, in each form of their streams."""

from functools import partial

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langchain_anthropic import ChatAnthropic
from langchain_core.messages import AIMessage, convert_to_messages
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command, interrupt

from .backend import API_KEY, INSTRUCTIONS, Backend, order, price
from .conversations import Approvals, Tokens, Turns, assert_shows_the_record

THREAD = {"configurable": {"thread_id": "1"}}


def anthropic(url):
    thinking = {"type": "enabled", "budget_tokens": 1024}
    return ChatAnthropic(
        model="mock", api_key=API_KEY, base_url=url, max_tokens=2048, thinking=thinking
    )


def responses(url):
    unstored = {"store": False, "include": ["reasoning.encrypted_content"]}
    return ChatOpenAI(
        model="mock", api_key=API_KEY, base_url=f"{url}/v1", use_responses_api=True, **unstored
    )


def parts(graph, input):
    modes = ["messages", "updates"]
    return graph.astream(input, THREAD, stream_mode=modes, subgraphs=True, version="v2")


def tuples(graph, input):
    return graph.astream(input, THREAD, stream_mode=["messages", "values"])


def events(graph, input):
    return graph.astream_events(input, THREAD)


def default(graph, input):
    return graph.astream(input, THREAD)


class LangGraph(Backend):
    format = "langchain"

    def __init__(self, foldgate, session, url, *, model, stream, mode="per_call", nested=False):
        super().__init__(foldgate, session)
        review = HumanInTheLoopMiddleware({"order": True}, interrupt_mode=mode)
        agent = partial(
            create_agent,
            model(url),
            [price, order],
            system_prompt=INSTRUCTIONS,
            middleware=[review],
        )
        if nested:
            graph = StateGraph(MessagesState).add_node("shop", agent()).add_edge(START, "shop")
            self.graph = graph.compile(InMemorySaver())
        else:
            self.graph = agent(checkpointer=InMemorySaver())
        self.stream, self.mode, self.restored = stream, mode, []

    async def answer(self, prompt):
        messages, self.restored = [*self.restored, prompt], []
        return self.stream(self.graph, {"messages": messages})

    async def resume(self, verdicts):
        decisions = {id: {"type": "approve" if it else "reject"} for id, it in verdicts.items()}
        if self.mode == "batched":
            decisions = {"decisions": list(decisions.values())}
        return self.stream(self.graph, Command(resume=decisions))

    async def restore(self, messages):
        self.restored = convert_to_messages(messages)

    def messages(self):
        return self.restored or self.graph.get_state(THREAD).values["messages"]

    async def retell(self, told):
        for message in self.messages():
            if message.type == "tool":
                told.result(message.tool_call_id, message.text)
                continue
            for block in message.content_blocks:
                match block:
                    case {"type": "text", "text": text}:
                        told.say("user" if message.type == "human" else "assistant", text)
                    case {"type": "reasoning", "reasoning": text}:
                        told.say("reasoning", text)
                    case {"type": "tool_call"}:
                        told.call(block["id"], block["name"], block["args"])


class Graphs(Turns, Approvals):
    async def test_the_history_is_the_graphs_state(self, start):
        backend = start()
        await backend.say("What do these cost?")
        assert convert_to_messages(await backend.history()) == backend.messages()


class TestWithTokens(Graphs, Tokens):
    @pytest.fixture(
        params=[
            {"model": anthropic, "stream": parts, "nested": True},
            {"model": responses, "stream": tuples, "mode": "batched"},
            {"model": anthropic, "stream": events},
        ],
        ids=["parts", "tuples", "events"],
    )
    def kind(self, request):
        return partial(LangGraph, **request.param)


class TestTheDefaultStream(Graphs):
    @pytest.fixture
    def kind(self):
        return partial(LangGraph, model=anthropic, stream=default)


class TestOwnGraphs:
    @pytest.fixture
    def kind(self):
        return partial(LangGraph, model=responses, stream=parts)

    async def test_an_agent_in_a_tool_shows_but_is_no_part_of_the_history(
        self, start, viewer, models
    ):
        backend, clerk = start(), create_agent(responses(models.url))

        @tool("price")
        async def ask_the_clerk(item: str) -> str:
            """Says what an item costs."""
            return (await clerk.ainvoke({"messages": "Sum up."}))["messages"][-1].text

        backend.graph = create_agent(
            responses(models.url), [ask_the_clerk], checkpointer=InMemorySaver()
        )
        await backend.say("What do these cost?")
        await viewer.catch_up()
        assert [it["status"] for it in viewer.data("subagent")] == ["completed"] * 2
        assert viewer.story().count("One blue lamp.") == 2
        assert convert_to_messages(await backend.history()) == backend.messages()

    async def test_one_node_asks_twice_while_another_answers(self, start, viewer, models):
        async def answer(state):
            return {"messages": [await responses(models.url).ainvoke(state["messages"])]}

        def ask(_):
            return {"messages": [AIMessage(f"For {interrupt('Who?')}, {interrupt('When?')}.")]}

        backend, graph = start(), StateGraph(MessagesState).add_node(answer).add_node(ask)
        backend.graph = (
            graph.add_edge(START, "answer").add_edge(START, "ask").compile(InMemorySaver())
        )
        await backend.say("Thanks.")
        for question, reply in [("Who?", "Ada"), ("When?", "today")]:
            await viewer.catch_up()
            [asked] = viewer.data("run")[0]["pendingApprovals"]
            assert asked["reason"] == question
            await backend.foldgate.run("s", parts(backend.graph, Command(resume=reply)))
        await assert_shows_the_record(viewer, backend)
        assert viewer.story().endswith("For Ada, today. | [completed]")
