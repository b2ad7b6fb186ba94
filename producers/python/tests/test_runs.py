"""How a run is written and ended, by each way of reaching the log."""

import asyncio
import json

import pytest
from conftest import OpenRun, delta, eventually

from foldgate import Producer, WriteError

START = {"type": "start"}


async def forever(*events):
    for event in events:
        yield event
    await asyncio.Event().wait()


async def test_a_run_needs_nothing_of_the_log_before_it_and_shares_it_with_a_title(world, way):
    prompt = {"type": "user/message", "data": {"content": "Unnumbered"}}
    world.redis.xadd("agent:s:events", {"event": json.dumps(prompt)})
    producer, writes = world.producer(way), []

    async def agent(write):
        writes.append(write)
        await write(delta("Do "))
        await producer.append("s", {"type": "session/title", "data": {"title": "Files"}})
        return [delta("NOT "), delta("delete")]

    assert await producer.run("s", agent) == "completed"
    assert world.story() == "idle: > Unnumbered | Do NOT delete | [completed]"
    assert world.redis.ttl("agent:s:events") == -1
    with pytest.raises(WriteError, match="the run has ended"):
        await writes[0](delta("late"))


async def test_a_stop_aborts_the_run_whose_late_events_do_not_touch_the_next(world, way):
    async def stubborn(write):
        await write(START)
        await write(delta("Old"))
        try:
            await asyncio.Event().wait()
        finally:
            await write(delta(" late"))

    old = asyncio.create_task(world.producer(way).run("s", stubborn))
    await world.until("running: Old (streaming)")
    await world.producer().stop("s")

    async def new():
        yield START
        assert await old == "aborted"
        yield delta("New")

    assert await world.producer().run("s", new()) == "completed"
    assert world.story() == "idle: Old (interrupted) | [aborted] | New | [completed]"


async def test_a_stop_that_waits_returns_after_the_workers_ending(world, way):
    run = asyncio.create_task(world.producer().run("s", forever(START, delta("Old"))))
    await world.until("running: Old (streaming)")
    await world.producer(way).stop("s", wait=True)
    ending = world.logged()[-1]
    assert (ending["type"], ending["data"].get("own")) == ("run/end", True)
    assert await run == "aborted"


async def test_redis_comes_back_empty_and_both_the_caller_and_the_viewers_are_told(world, way):
    async def agent():
        yield delta("Lost")
        await world.until("running: Lost (streaming)")
        world.kill_redis()
        world.start_redis(durable=False)
        yield delta("Kept")

    with pytest.raises(WriteError, match="lost entries that it had acknowledged"):
        await world.producer(way).run("s", agent())
    await world.until("idle: ! gap | Kept | [completed]")


async def test_a_compaction_replaces_the_messages_that_it_names_by_their_own_seq(world, way):
    def says(seq, role, content, **data):
        return {"type": f"{role}/message", "seq": seq, "data": {"content": content, **data}}

    producer = world.producer(way)
    await producer.run("s", [says(41, "assistant", "One")], request=[says(40, "user", "First")])
    await producer.run("s", [says(51, "assistant", "Two")], request=[says(50, "user", "Second")])
    summary = says(60, "user", "Summary", source={"kind": "compact-checkpoint"})
    await producer.append("s", summary | {"surfaceOp": {"op": "replace", "start": 40, "end": 41}})
    history = [node["data"]["content"][0]["text"] for node in world.view(targets="model")]
    assert history == ["Summary", "Second", "Two"]


async def test_a_key_that_is_no_stream_is_refused_before_the_agent_begins(world, way):
    world.redis.set("agent:s:events", "text")
    with pytest.raises(WriteError, match=r"WRONGTYPE|other than a stream"):
        await world.producer(way, retry=600).run("s", lambda _: pytest.fail("it began"))


async def test_cancelling_the_call_ends_the_run_and_the_first_token_had_not_waited(world):
    run = asyncio.create_task(world.producer(merge=600).run("s", forever(delta("A"), delta("B"))))
    await world.until("running: A (streaming)")
    run.cancel()
    with pytest.raises(asyncio.CancelledError):
        await run
    assert world.story() == "idle: AB (interrupted) | [aborted]"


async def test_a_full_buffer_holds_the_agent_back_and_a_long_outage_ends_it(world):
    pulled = 0

    def agent(_):
        nonlocal pulled
        world.redis.config_set("maxmemory", 1)
        while True:
            pulled += 1
            yield {"type": "data-big", "data": "x" * 1000}

    with pytest.raises(WriteError, match="maxmemory"):
        await world.producer(max_buffer_bytes=10_000, retry=0.2).run("s", agent)
    assert pulled <= 11


async def test_an_event_that_cannot_be_logged_fails_the_run_and_names_the_cause(world):
    producer = world.producer("gateway", max_event_bytes=1000)
    cases = [
        ("text", "a mapping or a Pydantic model"),
        (object(), "Pydantic model, and not object"),
        (delta("x" * 2000), "`max_event_bytes` of 1000"),
        ({"type": "user/message", "data": 5}, "answered 400.*malformed"),
    ]
    for nth, (event, cause) in enumerate(cases):
        with pytest.raises((TypeError, WriteError), match=cause):
            await producer.run(str(nth), [event])
    assert world.story("0") == world.story("2") == "failed: ! The run failed. | [error]"


async def test_a_quiet_run_has_heartbeats(world):
    async def agent(_):
        for _ in range(3000):
            if len(world.logged()) > 2:
                return
            await asyncio.sleep(0.02)

    await world.producer(heartbeat=0.001).run("s", agent)
    assert world.logged()[1:3] == [{"type": "heartbeat"}] * 2


async def test_the_key_the_field_and_an_expiry_are_as_asked_and_the_event_is_strict_json(world):
    producer = world.producer(stream_key="chat:{<session>}", event_field="e", expire=600)
    await producer.append("s", {"type": "data-n", "data": [float("nan"), "é"]})
    [(_, fields)] = world.redis.xrange("chat:{s}")
    assert (fields["index"], fields["e"]) == ("0", '{"type":"data-n","data":[null,"é"]}')
    assert world.redis.ttl("chat:{s}") > 0
    with pytest.raises(ValueError, match="`expire`"):
        world.producer(expire=0)
    with pytest.raises(ValueError, match="a session id is"):
        await producer.append("a/b", START)


async def test_a_new_run_aborts_the_one_that_is_going(world, way):
    old = asyncio.create_task(world.producer(way).run("s", forever(delta("Old"))))
    await world.until("running: Old (streaming)")
    assert await world.producer().run("s", [delta("New")]) == "completed"
    assert await old == "aborted"
    assert world.story() == "idle: Old (interrupted) | [interrupted] | New | [completed]"


async def test_a_stop_whose_reply_is_lost_is_not_logged_again(world):
    async with world.losing_a_reply() as redis:
        await Producer(redis).stop("s")
    assert len(world.logged()) == 1


async def test_a_trim_that_removes_as_many_entries_as_others_add_does_not_hide_a_stop(world):
    prompt = {"type": "user/message", "data": {"content": "Old"}}
    world.redis.xadd("agent:s:events", {"event": json.dumps(prompt)})
    run = await OpenRun.begin(world.producer())
    await run.write(START)
    await world.until_checked()
    stop = json.dumps({"type": "run/end", "data": {"reason": "aborted"}})
    world.redis.xadd("agent:s:events", {"event": stop}, maxlen=3, approximate=False)
    await run.write(delta("Goes on"))
    await eventually(run.outcome.done)
    assert await run.outcome == "aborted"
