"""Real SDKs hold a long conversation with mock providers, and the log is their only store."""

import asyncio
import base64
import json
import os
import signal
import sys
from fnmatch import fnmatchcase
from itertools import pairwise

import backends
import httpx
import pytest
from backends import BACKENDS, SESSION
from conftest import MOCKS, eventually, mock_providers

# The last request of the conversation. A `*` stands for any words.
TRANSCRIPT = (MOCKS / "transcript.txt").read_text(encoding="utf-8").splitlines()
# It is larger than what a view shows of a file.
PNG = base64.b64encode(b"\x89PNG\r\n\x1a\n" + os.urandom(20_000)).decode()


class Providers:
    def __init__(self, url):
        self.url = url

    def requests(self):
        return httpx.get(f"{self.url}/requests").json()

    def faults(self):
        return [fault for request in self.requests() for fault in request["faults"]]

    def sent_to(self, backend):
        return [it["transcript"] for it in self.requests() if it["path"] == backend.path]


@pytest.fixture
def providers():
    with mock_providers() as url:
        yield Providers(url)


def guest_transcript(item, price):
    """A guest that is asked for a price is sent all before it, with no reasoning but its own."""
    lines = TRANSCRIPT[: TRANSCRIPT.index(f"result: {price} € for the {item}") + 1]
    lines = [line for line in lines if not line.startswith("thought: ")]
    return [*lines[:-2], f"thought: Look up the {item}.", *lines[-2:]]


def assert_matches(sent, expected):
    # Redacted thinking, the half of a call and the reasoning of a response that was cut off differ
    # between APIs, and the mocks have judged them.
    sent = sent[: sent.index("user: And a seat?") + 1] + sent[sent.index("user: Think it over.") :]
    sent = [line for line in sent if line not in ("redacted_thinking", "thought: Keep it short.")]
    sent = [line.replace(f"data:image/png;base64,{PNG}", "PICTURE") for line in sent]
    for index, (line, pattern) in enumerate(zip(sent, expected, strict=False)):
        if fnmatchcase(line, pattern):
            sent[index] = pattern
    assert sent == expected


@pytest.mark.parametrize(
    "names",
    [
        ("anthropic", "chat", "responses"),
        ("responses", "anthropic", "chat"),
        ("chat", "responses", "anthropic"),
    ],
    ids=lambda names: names[0],
)
async def test_an_sdk_holds_a_conversation_and_the_others_take_a_turn(world, providers, names):
    foldgate = world.producer(url=world.gateway_url)
    world.closers.append(foldgate)
    home, second, third = (BACKENDS[name](foldgate, providers.url) for name in names)

    async def until_shown(text):
        # A refusal ends the wait too, so that it is what the test reports.
        await eventually(lambda: text in json.dumps(world.view()) or providers.faults())
        assert providers.faults() == []

    async def stop_at(shown, id, text):
        run = asyncio.create_task(home.say(id, text))
        await until_shown(shown)
        await foldgate.stop(SESSION)
        assert await run == "aborted"

    async def kill_at(shown, id, text):
        arguments = [backends.__file__, names[0], providers.url, world.gateway_url, id, text]
        worker = await asyncio.create_subprocess_exec(sys.executable, *arguments)
        try:
            await until_shown(shown)
        finally:
            if worker.returncode is None:
                worker.kill()
        assert await worker.wait() == -signal.SIGKILL

    async with home.client, second.client, third.client:
        await home.say("u1", "What do these cost?", PNG)
        await home.say("u2", "Order both.")
        await home.decide({"outcome": "approved"}, {"outcome": "denied", "answer": "Too dear."})
        await stop_at("armchair", "u3", "And a seat?")
        await stop_at("On the one hand", "u4", "Think it over.")
        # All that the mock says before it stalls, or the stop could cut the reply sooner.
        await stop_at("Once there was a", "u5", "Tell me a story.")
        await kill_at("for the shelf", "u6", "Count the stock.")
        await home.say("u7", "Are you there?")
        await home.say("u8", "Paint it red.")
        await home.say("u8", "Paint it blue.")
        await second.say("u9", "What about a rug?")
        await third.say("u10", "What about a vase?")
        await home.say("u11", "Sum up.")
        await home.say("u12", "Thanks.")

    assert providers.faults() == []
    assert_matches(providers.sent_to(home)[-1], TRANSCRIPT)
    assert_matches(providers.sent_to(second)[-1], guest_transcript("rug", 70))
    assert_matches(providers.sent_to(third)[-1], guest_transcript("vase", 15))

    # A prompt cache lasts only while each request begins with the one before it.
    sent = [lines for lines in providers.sent_to(home) if "user: Paint it red." not in lines]
    for earlier, later in pairwise(sent):
        assert later[: len(earlier)] == earlier
