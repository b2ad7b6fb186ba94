"""Of the runs with one key, only the first starts its agent."""

import asyncio
import json
import sys
from pathlib import Path

import pytest
from conftest import OpenRun, delta
from redis.asyncio import Redis

from foldgate import Producer, WriteError, ai_sdk_request

TITLE = {"type": "session/title", "data": {"title": "Lost"}}


def unreachable(_):
    pytest.fail("the agent began")


async def test_a_loser_logs_only_its_claim_starts_no_agent_and_stops_nobody(world, way):
    producer = world.producer(way)
    winner = await OpenRun.begin(producer, key="k")
    other = await OpenRun.begin(producer, beside=True)
    assert await producer.run("s", unreachable, key="k", request=[TITLE]) == "duplicate"
    assert [event["type"] for event in world.logged()] == ["run/claim"] * 3

    # A lane begins with a check of the log, so each run has then seen the loser.
    await asyncio.gather(winner.pipe([delta("Won")], name="a"), other.pipe([]))
    assert [await winner.finish(), await other.finish()] == ["completed"] * 2
    assert world.story().startswith("idle: a: Won | [completed]")
    assert await producer.run("s", unreachable, key="k") == "duplicate"
    assert await producer.run("elsewhere", [], key="k") == "completed"


async def test_a_winner_with_another_key_replaces_the_run(world, way):
    old = await OpenRun.begin(world.producer(way), key="k")
    assert await world.producer().run("s", [], key="l") == "completed"
    assert await old.outcome == "aborted"


async def test_a_requests_key_outlives_copies_is_not_logged_and_gives_way_to_the_callers(world):
    part = {"type": "tool-ask", "toolCallId": "c1", "state": "output-available", "output": 1}
    request = ai_sdk_request({"messages": [{"id": "a1", "role": "assistant", "parts": [part]}]})
    run = world.producer().run
    assert await run("s", [], request=request) == "completed"
    assert world.logged()[1] == {"type": "tool-output-available", "toolCallId": "c1", "output": 1}
    assert await run("s", [], request=iter([TITLE, *request])) == "duplicate"
    assert await run("s", [], request=json.loads(json.dumps(request))) == "duplicate"
    assert await run("s", [], request=request, key="again") == "completed"


async def test_a_winner_that_is_cancelled_before_its_verdict_still_logs_its_request(world):
    run = asyncio.create_task(world.producer().run("s", unreachable, key="k", request=[TITLE]))
    await asyncio.sleep(0)
    run.cancel()
    with pytest.raises(asyncio.CancelledError):
        await run
    assert [event["type"] for event in world.logged()] == ["run/claim", "session/title", "run/end"]


async def test_only_a_keyed_claim_looks_back_by_pages_with_the_rights_of_any_run(empty_world):
    world = empty_world
    world.start_redis(durable=False)
    rights = "ACL SETUSER worker on >password ~agent:*:events +xadd +xlen +xrange +expire"
    world.redis.execute_command(*rights.split())
    with world.redis.pipeline() as pipe:
        for _ in range(3000):
            pipe.xadd("agent:s:events", {"event": '{"type":"heartbeat"}'})
        pipe.execute()

    async with Redis.from_url(world.redis_url, username="worker", password="password") as redis:

        async def pages_of(outcome, **options):
            before = world.calls_of("xrange")
            assert await Producer(redis).run("s", [], **options) == outcome
            return world.calls_of("xrange") - before

        assert await pages_of("completed") < 30
        assert await pages_of("completed", key="k") > 30
        assert await pages_of("duplicate", key="k") > 30

        # A run that can't learn whether it has won starts no agent.
        world.redis.execute_command("ACL", "SETUSER", "worker", "-xrange")
        with pytest.raises(WriteError, match="xrange"):
            await Producer(redis).run("s", unreachable, key="l")


@pytest.mark.parametrize("url", ["redis_url", "gateway_url"])
async def test_twenty_processes_answer_one_approval_at_once_and_its_tool_runs_once(world, url):
    interrupt = {"id": "int-c1", "reason": "tool_call", "toolCallId": "c1"}
    asking = [
        {"type": "RUN_STARTED", "threadId": "s", "runId": "r1"},
        {"type": "TOOL_CALL_START", "toolCallId": "c1", "toolCallName": "remove"},
        {"type": "TOOL_CALL_END", "toolCallId": "c1"},
        {"type": "RUN_FINISHED", "outcome": {"type": "interrupt", "interrupts": [interrupt]}},
    ]
    await world.producer().run("s", asking)
    call = {"id": "c1", "type": "function", "function": {"name": "remove", "arguments": "{}"}}
    messages = [
        {"id": "u1", "role": "user", "content": "Tidy"},
        {"id": "a1", "role": "assistant", "toolCalls": [call]},
    ]
    answer = {"interruptId": "int-c1", "status": "resolved", "payload": {"approved": True}}
    body = {"threadId": "s", "runId": "r2", "messages": messages, "resume": [answer]}
    body |= {"state": {}, "tools": [], "context": [], "forwardedProps": {}}

    program = Path(__file__).with_name("answer_at_once.py")
    workers = await asyncio.create_subprocess_exec(
        sys.executable,
        program,
        getattr(world, url),
        json.dumps(body),
        stdout=asyncio.subprocess.PIPE,
    )
    output, _ = await workers.communicate()
    assert sorted(output.decode().split()) == ["completed", *["duplicate"] * 19, "removed"]
    assert world.story() == "idle: remove completed | ? approved | [blocked] | Done | [completed]"
    assert [event["type"] for event in world.logged()].count("approval/decided") == 1
