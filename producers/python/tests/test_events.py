"""What is logged of a framework's events, and of the objects inside them."""

import enum
import json
import os
import threading
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Annotated, Any
from uuid import UUID

import pytest
from ag_ui.core import StateSnapshotEvent
from agents import Agent, AgentUpdatedStreamEvent, ModelSettings, RawResponsesStreamEvent
from agents.items import ToolApprovalItem
from google.adk.events import Event, EventActions
from google.genai import types
from langchain_core.messages import AIMessage, BaseMessage
from langchain_openai import ChatOpenAI
from pydantic import BaseModel, Field, PlainSerializer, SecretStr, field_serializer

from foldgate._events import prepare
from foldgate._history import read_history

AGENT = Agent(name="guide", instructions="secret")
MESSAGE = AIMessage("Hi", id="m1", tool_calls=[{"id": "c1", "name": "find", "args": {"to": None}}])
DUMPED = MESSAGE.model_dump(mode="json")


def logged(event):
    return prepare(event, keeps_raw=False)


def state(value):
    return logged(("values", value))["data"]


class Client:
    def __repr__(self):
        return "secret"


@pytest.mark.parametrize(
    ("event", "mode", "ns", "data"),
    [
        ((("a:1",), "custom", 5), "custom", ["a:1"], 5),
        (("updates", {"a": None}), "updates", [], {"a": None}),
        ((MESSAGE, {"langgraph_path": ()}), "messages", [], [DUMPED, {}]),
        ((("a:1",), (MESSAGE, {})), "messages", ["a:1"], [DUMPED, {}]),
        (((), "half done"), "custom", [], "half done"),
        ({"messages": [MESSAGE]}, "values", [], {"messages": [DUMPED]}),
        ({"a": {"messages": MESSAGE}}, "updates", [], {"a": {"messages": DUMPED}}),
        ({"__interrupt__": ()}, "updates", [], {"__interrupt__": []}),
        (("checkpoints", {"config": {"key": "secret"}}), "checkpoints", [], {}),
    ],
)
def test_each_form_of_langgraph_is_logged_as_a_part(event, mode, ns, data):
    assert list(logged(event).items()) == [("type", mode), ("ns", ns), ("data", data)]


def test_langgraphs_event_streams_lose_their_count_and_the_models_input():
    event = {"type": "event", "method": "values"}
    assert logged(event | {"seq": 3}) == event
    ended = logged({"event": "on_chat_model_end", "data": {"input": "secret", "output": 1}})
    assert ended["data"] == {"output": 1}


def test_values_that_json_lacks_are_written_plainly():
    @dataclass
    class Point:
        x: float
        _cache: str = "secret"

    colour = enum.Enum("Colour", {"RED": "red"}).RED
    moment, zero = datetime(2030, 1, 2, tzinfo=UTC), UUID(int=0)
    values = [b"\xfb\xff", colour, moment, {zero: {1}, 2: None}, Point(float("nan"))]
    written = ["+/8=", "red", "2030-01-02T00:00:00+00:00", {str(zero): [1], "2": None}, {"x": None}]
    assert state(values) == written


def test_a_live_object_is_left_out_wherever_it_is():
    odd = [
        AGENT,
        Client(),
        ModelSettings(extra_headers={"key": "secret"}),
        ChatOpenAI(api_key="secret", base_url="http://127.0.0.1:1"),
        types.GenerateContentConfig(system_instruction="secret"),
        threading.Lock(),
        os.environ,
        SecretStr("secret"),
    ]
    written = [{"name": "guide"}, *({"omitted": type(it).__name__} for it in odd[1:])]
    assert state([*odd, ValueError("secret")]) == [*written, "ValueError"]
    assert logged(StateSnapshotEvent(snapshot={"odd": odd}))["snapshot"] == {"odd": written}
    adk = Event(author="guide", actions=EventActions(state_delta={"odd": odd, "none": None}))
    assert logged(adk)["actions"]["stateDelta"] == {"odd": written, "none": None}


def test_a_cycle_is_cut():
    cycle = {"n": 1}
    cycle["self"] = cycle
    assert state(cycle) == {"n": 1, "self": {"omitted": "dict"}}


def test_a_model_hides_what_it_would_hide_itself_and_keeps_its_messages_whole():
    class User(BaseModel):
        name: str

    class StoredUser(User):
        password: str

    class State(BaseModel):
        user: User
        messages: list[BaseMessage]
        client: Any = Field(serialization_alias="api")
        token: bytes = Field(exclude=True)
        card: Annotated[bytes, PlainSerializer(lambda _: "hidden")] | None
        pin: bytes

        @field_serializer("pin")
        def hide(self, _):
            return "hidden"

    secrets = dict.fromkeys(["token", "card", "pin"], b"secret")
    user = StoredUser(name="Ada", password="secret")
    assert state(State(user=user, messages=[MESSAGE], client=Client(), **secrets)) == {
        "user": {"name": "Ada"},
        "messages": [DUMPED],
        "api": {"omitted": "Client"},
        "card": "hidden",
        "pin": "hidden",
    }


def test_gemini_loses_its_headers_and_absent_fields_but_no_null_that_is_a_value():
    call = types.FunctionCall(name="find", args={"to_port": None})
    content = types.Content(parts=[types.Part(function_call=call, thought_signature=b"\xfb\xff")])
    chunk = types.GenerateContentResponse(
        candidates=[types.Candidate(content=content)],
        sdk_http_response=types.HttpResponse(headers={"key": "secret"}),
    )
    part = {"functionCall": {"name": "find", "args": {"to_port": None}}, "thoughtSignature": "+/8="}
    assert logged(chunk) == {"candidates": [{"content": {"parts": [part]}}]}
    assert types.Content.model_validate({"parts": [part]}) == content


def test_the_agents_sdk_gives_no_settings_and_its_interruptions_are_approvals():
    assert logged(AgentUpdatedStreamEvent(AGENT))["new_agent"] == {"name": "guide"}
    response = {"id": "r1", "instructions": "secret", "tools": [{"headers": "secret"}]}
    raw = logged(RawResponsesStreamEvent({"response": response}))
    assert raw == {"type": "raw_response_event", "data": {"response": {"id": "r1"}}}
    asked = logged(ToolApprovalItem(AGENT, {"call_id": "c1", "name": "book"}))
    data = {"id": "c1", "callId": "c1", "toolName": "book"}
    assert asked == {"type": "approval/asked", "data": data}
    assert logged(ToolApprovalItem(AGENT, {"type": "mcp_approval_request", "id": "a1"})) is None


def test_a_history_for_bedrock_has_bytes_but_not_inside_a_calls_input():
    def messages(data):
        own = {"image": {"source": {"bytes": "+/8="}}}
        blocks = [
            {"reasoningContent": {"redactedContent": data}},
            {"document": {"source": {"bytes": data}}},
            {"toolResult": {"content": [{"image": {"source": {"bytes": data}}}, {"json": own}]}},
            {"toolUse": {"input": own}},
        ]
        return [{"content": blocks}]

    text = json.dumps({"position": 1, "messages": messages("+/8=")})
    assert read_history(text, "bedrock")["messages"] == messages(b"\xfb\xff")
    assert read_history(text, "anthropic")["messages"] == messages("+/8=")
