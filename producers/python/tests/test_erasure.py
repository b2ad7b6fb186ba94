"""A session is erased while a worker writes to it."""

import asyncio
import json

import httpx
import pytest
from conftest import PATIENCE, OpenRun, OpenStream, delta, eventually
from redis.asyncio import Redis

from foldgate import Producer, WriteError

PROMPT = {"type": "user/message", "data": {"id": "u1", "content": "Secret"}}


@pytest.fixture
def world(empty_world):
    empty_world.settings["FOLDGATE_INDEX"] = "true"
    empty_world.start_redis(durable=False)
    empty_world.start_gateway()
    return empty_world


def erase(world):
    """It blocks the event loop, so the worker is paused from before the erasure until after it."""
    httpx.delete(f"{world.gateway_url}/v1/sessions/s", timeout=PATIENCE).raise_for_status()


def listed(world):
    answer = httpx.get(f"{world.gateway_url}/v1/sessions", timeout=PATIENCE).json()
    return answer.get("sessions", [])


async def assert_no_trace(world):
    assert world.view() == []
    # Once a later session is listed, the index has heard of whatever the worker wrote.
    await world.producer().append("later", PROMPT)
    summaries = f"{world.gateway_url}/v1/summaries/view"
    await eventually(lambda: '"later"' in httpx.get(summaries, timeout=PATIENCE).text)
    assert listed(world) == ["later"]
    await eventually(lambda: world.logged() == [])


async def test_a_worker_that_is_paused_across_an_erasure_aborts_and_leaves_no_trace(world, way):
    run = await OpenRun.begin(world.producer(way))
    for event in [PROMPT, {"type": "start"}, delta("Erased")]:
        await run.write(event)
    await world.until("running: > Secret | Erased (streaming)")
    await eventually(lambda: listed(world) == ["s"])
    erase(world)
    await run.write(delta(" late"))
    await eventually(run.outcome.done)
    assert (await run.outcome, run.was_cancelled) == ("aborted", True)
    await assert_no_trace(world)


async def test_an_erasure_aborts_the_lanes_and_one_that_begins_later_leaves_no_trace(world, way):
    early = OpenStream(delta("Erased"))

    async def agent(_, pipe):
        async with asyncio.TaskGroup() as lanes:
            lanes.create_task(pipe(early, name="a"))
            await world.until("running: > Secret | a: Erased (streaming)")
            erase(world)
            early.send(delta(" late"))
            await pipe([delta("Later")])

    assert await world.producer(way).run("s", agent, request=[PROMPT]) == "aborted"
    assert early.is_closed
    await assert_no_trace(world)


async def test_an_agent_that_finishes_before_it_hears_of_an_erasure_gives_aborted_too(world, way):
    def agent(_):
        erase(world)
        return [delta("Late")]

    assert await world.producer(way).run("s", agent, request=[PROMPT]) == "aborted"
    await assert_no_trace(world)


async def test_a_claim_and_prompt_are_not_sent_again_after_a_lost_reply_and_an_erasure(world):
    async with world.losing_a_reply(lambda: erase(world)) as redis:
        run = Producer(redis).run("s", lambda _: pytest.fail("it began"), request=[PROMPT])
        assert await run == "aborted"
    await assert_no_trace(world)


async def test_what_append_was_given_is_not_sent_again_after_a_lost_reply_and_an_erasure(world):
    async with world.losing_a_reply(lambda: erase(world)) as redis:
        await Producer(redis).append("s", PROMPT)
    await assert_no_trace(world)


async def test_a_new_log_of_the_same_length_does_not_hide_an_erasure_and_gets_no_ending(world):
    run = await OpenRun.begin(world.producer(heartbeat=600))
    await world.until_checked()
    erase(world)
    prompt = {"type": "user/message", "data": {"content": "New"}}
    world.redis.xadd("agent:s:events", {"event": json.dumps(prompt)})
    await eventually(run.outcome.done)
    assert (await run.outcome, world.logged()) == ("aborted", [prompt])


async def test_to_a_redis_user_that_may_not_read_the_record_an_erasure_is_a_loss(world):
    world.redis.execute_command("ACL", "SETUSER", "worker", "on", ">password", "~agent:*", "+@all")
    async with Redis.from_url(world.redis_url, username="worker", password="password") as redis:
        with pytest.raises(WriteError, match="lost entries that it had acknowledged"):
            await Producer(redis).run("s", lambda _: erase(world))
