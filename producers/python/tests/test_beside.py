"""Runs that go on beside each other, and prompts that wait for their turn."""

import asyncio
import functools

import pytest
from conftest import OpenRun, delta

from foldgate import ag_ui_request


def asking(content, message_id="u1"):
    return ag_ui_request({"messages": [{"id": message_id, "role": "user", "content": content}]})


async def test_a_stop_for_one_writer_waits_for_its_ending_while_the_other_writes_on(world, way):
    first = await OpenRun.begin(world.producer(way), request=asking("Hi"), name="a")
    await first.write(delta("One"))
    await world.until("running: > Hi | a: One (streaming)")
    busy = world.producer(way, heartbeat=0.001)
    second = await OpenRun.begin(busy, request=asking("Hi"), beside=True, name="b")
    await second.write(delta("Two"))
    await world.until("running: > Hi | a: One (streaming) | b: Two (streaming)")

    await world.producer(way).stop("s", writer=first.writer, wait=True)
    assert {"type": "run/end", "data": {"own": True, "reason": "aborted"}} in world.logged()
    assert [await first.outcome, await second.finish()] == ["aborted", "completed"]
    assert world.story() == (
        "idle: > Hi | a: One (interrupted) | b: Two | a: [aborted] | b: [completed]"
    )


async def test_a_stop_that_waits_for_a_writer_lasts_as_long_as_that_writer_writes(world, way):
    def beat(index):
        world.redis.xadd("agent:s:events", {"writer": "deaf", "index": index, "event": "{}"})

    beat(0)
    stop = asyncio.create_task(world.producer(way).stop("s", writer="deaf", wait=True))
    for index in range(1, 13):
        await asyncio.sleep(0.2)
        beat(index)
    assert not stop.done()
    await stop


@pytest.mark.parametrize("cause", ["a stop", "a new run"])
async def test_a_stop_or_a_new_run_aborts_all_the_runs(world, way, cause):
    runs = [await OpenRun.begin(world.producer(way), beside=True) for _ in range(2)]
    await (world.producer().stop("s") if cause == "a stop" else world.producer().run("s", []))
    assert [await run.outcome for run in runs] == ["aborted"] * 2
    assert world.story().startswith("idle")


async def test_a_run_beside_others_keeps_any_other_rewind_and_a_changed_prompt_is_an_edit(world):
    rewind = {"type": "chat/rewind", "data": {"from": "u0"}}
    await world.producer().run("s", [delta("Old")], request=asking("Hi"))
    await world.producer().run("s", [delta("New")], request=[rewind, *asking("Bye")], beside=True)
    assert [event for event in world.logged() if event["type"] == "chat/rewind"][1:] == [rewind]
    assert world.story() == "idle: > Bye | New | [completed]"


async def test_a_queued_prompt_shows_until_a_run_takes_it_and_stops_nobody(world):
    producer = world.producer()
    run = await OpenRun.begin(producer, request=asking("Hi"))
    await producer.append("s", {"type": "prompt/queued", "data": {"id": "u2", "content": "Next"}})
    assert world.data_of("composer")["queued"] == [{"id": "u2", "text": "Next"}]
    assert await run.finish() == "completed"
    await producer.run("s", [], request=asking("Next", "u2"))
    assert world.data_of("composer")["queued"] == []


async def test_an_agent_is_given_only_the_parameters_that_it_has_no_value_for(world):
    given = []

    async def first(writer):
        await writer(delta("Hi"))

    async def with_defaults(write, pipe="own", *, writer):
        given.append((pipe, writer))

    async def by_keyword(write, *, writer):
        given.append(writer)

    for agent in [first, functools.partial(with_defaults, writer="bound"), by_keyword]:
        assert await world.producer().run("s", agent) == "completed"
    [(_, last)] = world.redis.xrevrange("agent:s:events", count=1)
    assert given == [("own", "bound"), last["writer"]]


async def test_a_wrong_option_is_named_before_anything_is_written(world):
    producer = world.producer()
    wrong = {"beside": ["yes", None], "name": ["", 5, "x" * 101, "\ud83e"], "key": ["", 5]}
    for option, values in wrong.items():
        for value in values:
            with pytest.raises(ValueError, match=f"`{option}` must"):
                await producer.run("s", [], **{option: value})
    for writer in ["", "a b", "x" * 65, 5]:
        with pytest.raises(ValueError, match="`writer` must"):
            await producer.stop("s", writer=writer)
    assert world.logged() == []
    assert await producer.run("s", [], name="🦀" * 100) == "completed"
