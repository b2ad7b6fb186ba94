"""The versions that requests leave, and switches between them."""

import asyncio

import pytest
from conftest import OpenRun, OpenStream, delta

from foldgate import ag_ui_request, ai_sdk_request


def ai_sdk_exchange(text, reply, **options):
    messages = [{"id": "u1", "role": "user", "parts": [{"type": "text", "text": text}]}]
    answer = [{"type": "start", "messageId": reply}, delta(reply), {"type": "finish"}]
    return ai_sdk_request({"messages": messages}, **options), answer


def ag_ui_exchange(text, reply, **options):
    messages = [{"id": "u1", "role": "user", "content": text}]
    answer = [
        {"type": "RUN_STARTED", "runId": reply},
        {"type": "TEXT_MESSAGE_CHUNK", "messageId": reply, "delta": reply},
        {"type": "RUN_FINISHED", "runId": reply},
    ]
    return ag_ui_request({"messages": messages}, **options), answer


def told(world):
    """The story, and the first prompt's place among its edits and its answers."""
    lists = [world.data_of("user").get("versions", {}).get(name) for name in ("prompt", "answer")]
    places = [f"{it['shown'] + 1}/{len(it['ids'])}" if it else "-" for it in lists]
    return " ".join([*places, world.story()])


def ids_of(world, name):
    return world.data_of("user")["versions"][name]["ids"]


@pytest.mark.parametrize("exchange", [ai_sdk_exchange, ag_ui_exchange])
async def test_a_regenerate_and_an_edit_leave_versions_unless_they_discard(world, exchange):
    foldgate = world.producer()

    async def ask(text, reply, **options):
        request, answer = exchange(text, reply, **options)
        await foldgate.run("s", answer, request=request)
        return told(world)

    assert await ask("Ho", "Lost") == "- - idle: > Ho | Lost | [completed]"
    assert await ask("Hi", "One", discard=True) == "- - idle: > Hi | One | [completed]"
    assert await ask("Hi", "Two") == "- 2/2 idle: > Hi | Two | [completed]"
    assert await ask("Hey", "Three") == "2/2 - idle: > Hey | Three | [completed]"
    await foldgate.switch_to("s", ids_of(world, "prompt")[0])
    await foldgate.switch_to("s", ids_of(world, "answer")[0])
    assert told(world) == "1/2 1/2 idle: > Hi | One | [completed]"
    assert await ask("Hi", "Four") == "1/2 3/3 idle: > Hi | Four | [completed]"
    with pytest.raises(ValueError, match="`discard` must be True or False"):
        exchange("Hi", "Five", discard="yes")


async def test_a_switch_aborts_a_run_and_its_lanes_and_their_version_is_kept(world, way):
    foldgate = world.producer(way)
    request, answer = ai_sdk_exchange("Hi", "One")
    await foldgate.run("s", answer, request=request)
    run = await OpenRun.begin(foldgate, request=request)
    lane = OpenStream({"type": "start"}, delta("Half"))
    piped = asyncio.create_task(run.pipe(lane, name="a"))
    await world.until("running: > Hi | a: Half (streaming)")
    first, second = ids_of(world, "answer")

    await world.producer(way).switch_to("s", first)
    assert (await run.outcome, run.was_cancelled, lane.is_closed) == ("aborted", True, True)
    await asyncio.wait([piped])
    assert told(world) == "- 1/2 idle: > Hi | One | [completed]"
    await foldgate.switch_to("s", second)
    assert told(world) == "- 2/2 idle: > Hi | a: Half (interrupted) | [aborted]"
    with pytest.raises(ValueError, match="`version` must be a text"):
        await foldgate.switch_to("s", 1)
