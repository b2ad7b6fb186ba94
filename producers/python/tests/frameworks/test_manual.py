"""The examples of docs/frameworks.md, run from its text."""

import re
from functools import partial
from pathlib import Path

import pytest

from . import test_boto3, test_google_adk, test_google_genai, test_pydantic_ai
from . import test_langgraph as graphs
from . import test_openai_agents as agents
from .conversations import THANKED

PAGE = Path(__file__).parents[4] / "docs/frameworks.md"
EXAMPLES = {
    section.split("\n")[0]: re.search(r"```python\n(.*?)```", section, re.S)[1]
    for section in re.split(r"^#+ ", PAGE.read_text(), flags=re.M)[1:]
}
SHARED = EXAMPLES.pop("Frameworks")
KINDS = {
    "LangGraph": partial(graphs.LangGraph, model=graphs.anthropic, stream=None),
    "OpenAI Agents SDK": partial(agents.Agents, model=agents.responses),
    "Gemini": test_google_genai.Gemini,
    "ADK": test_google_adk.Adk,
    "Bedrock": test_boto3.Bedrock,
    "Pydantic AI": test_pydantic_ai.PydanticAi,
}


@pytest.mark.parametrize(("name", "kind"), [(it, KINDS[it]) for it in EXAMPLES], ids=list(EXAMPLES))
async def test_each_example_holds_a_conversation(name, start, viewer, world, models):
    names = {**vars(start()), "model": "mock", "user": "ada"}
    if name == "Gemini":
        names["client"] = type("Client", (), {"aio": names["client"]})
    exec(SHARED.replace("http://127.0.0.1:8080", world.gateway_url) + EXAMPLES[name], names)
    for text in ("Sum up.", "Thanks."):
        await names["chat"]("s", text)
    await names["foldgate"].aclose()
    await viewer.catch_up()
    assert viewer.story() == f"idle: > Sum up. | One blue lamp. | [completed] | {THANKED}"
    assert "One blue lamp." in str(models.requests[-1])
