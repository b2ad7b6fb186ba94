"""Streams that are logged at the same time, within one run."""

import asyncio
from contextlib import suppress

import pytest
from conftest import OpenRun, OpenStream, delta, eventually

from foldgate import WriteError

ABORTED = {"type": "run/end", "data": {"own": True, "reason": "aborted"}}


def deltas_in(world):
    return [event["delta"] for event in world.logged() if "delta" in event]


async def test_lanes_keep_their_own_rows_merge_their_own_deltas_and_are_waited_for(world, way):
    run = await OpenRun.begin(world.producer(way, merge=600))
    a, b = OpenStream(delta("A")), OpenStream(delta("B"))
    first = asyncio.create_task(run.pipe(a, name="a"))
    await world.until("running: a: A (streaming)")
    second = asyncio.create_task(run.pipe(b, name="b"))
    await world.until("running: a: A (streaming) | b: B (streaming)")
    for stream in (a, b):
        stream.send(*map(delta, "123"))
    outcome = asyncio.create_task(run.finish())
    b.send(None)
    await second
    assert world.story() == "running: a: A (streaming) | b: B123"
    a.send(None)
    assert [await outcome, await first] == ["completed", None]
    assert world.story() == "idle: a: A123 | b: B123 | [completed]"
    assert deltas_in(world) == ["A", "B", "123", "123"]
    with pytest.raises(WriteError, match="the run has ended"):
        await run.pipe([])


async def test_a_run_waits_for_a_task_that_its_agent_made_last_and_for_its_next_lane(world):
    tasks = []

    async def both(pipe):
        await pipe([delta("A")], name="a")
        await pipe([delta("B")], name="b")

    async def agent(_, pipe):
        tasks.append(asyncio.create_task(both(pipe)))

    assert await world.producer().run("s", agent) == "completed"
    await tasks[0]
    assert world.story() == "idle: a: A | b: B | [completed]"


async def test_a_stop_aborts_every_lane_and_their_endings_come_before_the_runs(world, way):
    run = await OpenRun.begin(world.producer(way))
    a, b = OpenStream(delta("A")), OpenStream(delta("B"))
    piped = [asyncio.create_task(run.pipe(a, name="a"))]
    await world.until("running: a: A (streaming)")
    piped.append(asyncio.create_task(run.pipe(b, name="b")))
    await world.until("running: a: A (streaming) | b: B (streaming)")
    await world.producer().stop("s")
    assert (await run.outcome, a.is_closed, b.is_closed) == ("aborted", True, True)
    assert all(task.cancelled() for task in piped)
    assert world.logged()[-3:] == [ABORTED] * 3
    assert world.redis.xrevrange("agent:s:events", count=1)[0][1]["writer"] == run.writer
    assert world.story() == "idle: a: A (interrupted) | b: B (interrupted) | [aborted]"


@pytest.mark.parametrize("cause", ["a stop", "cancelling"])
async def test_a_stop_for_a_lanes_writer_or_cancelling_pipe_ends_only_that_lane(world, way, cause):
    run, lane = await OpenRun.begin(world.producer(way)), OpenStream(delta("A"))
    piped = asyncio.create_task(run.pipe(lane, name="a"))
    await world.until("running: a: A (streaming)")
    if cause == "a stop":
        [(_, last)] = world.redis.xrevrange("agent:s:events", count=1)
        await world.producer().stop("s", writer=last["writer"])
    else:
        piped.cancel()
    await asyncio.wait([piped])
    assert (piped.cancelled(), lane.is_closed) == (cause == "cancelling", True)
    assert await run.finish() == "completed"
    assert world.story() == "idle: a: A (interrupted) | [completed]"


async def test_the_run_raises_at_its_end_if_entries_of_a_lane_alone_were_lost(world, way):
    def lane():
        [(claim, _)] = world.redis.xrevrange("agent:s:events", count=1)
        world.redis.xdel("agent:s:events", claim)
        yield delta("Kept")

    with pytest.raises(WriteError, match="lost entries that it had acknowledged"):
        await world.producer(way).run("s", lambda _, pipe: pipe(lane()))


async def test_a_lane_whose_stream_raises_shows_an_error_and_the_run_may_go_on(world):
    async def agent(_, pipe):
        with pytest.raises(KeyError):
            await pipe(OpenStream(delta("Half"), KeyError("secret")), name="a")

    producer = world.producer(describe_error=lambda _: "Try again.")
    assert await producer.run("s", agent) == "completed"
    assert world.story() == "idle: a: Half (interrupted) | a: ! Try again. | [completed]"


async def test_an_agent_that_raises_takes_its_lanes_with_it(world):
    lane = OpenStream(delta("Half"))

    async def fail():
        await world.until("running: a: Half (streaming)")
        raise KeyError("secret")

    with pytest.raises(KeyError):
        await world.producer().run(
            "s", lambda _, pipe: asyncio.gather(pipe(lane, name="a"), fail())
        )
    assert lane.is_closed
    assert world.story() == "failed: a: Half (interrupted) | ! The run failed. | [error]"


async def test_what_the_agent_writes_before_and_after_a_lane_is_logged_before_and_after_it(world):
    async def agent(write, pipe):
        for text in "12":
            await write(delta(text))
        await pipe([delta("3")])
        return [delta("4")]

    await world.producer(merge=600).run("s", agent)
    assert deltas_in(world) == ["1", "2", "3", "4"]


async def test_a_lane_that_cannot_be_written_fails_the_run_even_if_that_is_swallowed(world):
    async def agent(_, pipe):
        with suppress(WriteError):
            await pipe([{"type": "user/message", "data": 5}])

    with pytest.raises(WriteError, match="answered 400"):
        await world.producer("gateway").run("s", agent)


async def test_a_run_and_its_lanes_share_one_buffer(world):
    pulled, begun, gate = 0, 0, asyncio.Event()

    async def flood():
        nonlocal pulled, begun
        begun += 1
        await gate.wait()
        while True:
            yield {"type": "data-big", "data": "x" * 1000}
            pulled += 1

    def agent(_, pipe):
        return asyncio.gather(*(pipe(flood()) for _ in range(3)))

    run = asyncio.create_task(world.producer(max_buffer_bytes=10_000, retry=0.2).run("s", agent))
    await eventually(lambda: begun == 3)
    world.redis.config_set("maxmemory", 1)
    gate.set()
    with pytest.raises(WriteError, match="maxmemory"):
        await run
    assert pulled <= 13


async def test_lanes_on_redis_share_their_reads_of_the_log(empty_world):
    async def tokens():
        for _ in range(50):
            yield await asyncio.sleep(0.02, delta("x"))

    def agent(_, pipe):
        return asyncio.gather(*(pipe(tokens()) for _ in range(40)))

    empty_world.start_redis(durable=False)
    await empty_world.producer().run("s", agent)
    # If each lane read for itself, Redis would send dozens of times what it was sent.
    stats = empty_world.redis.info("stats")
    assert stats["total_net_output_bytes"] / stats["total_net_input_bytes"] < 20


async def test_a_wrong_stream_or_name_is_refused_before_the_lane_writes_anything(world):
    run = await OpenRun.begin(world.producer())
    with pytest.raises(TypeError, match="needs a stream of events"):
        await run.pipe(OpenStream)
    with pytest.raises(ValueError, match="`name` must"):
        await run.pipe([], name="")
    assert (await run.finish(), len(world.logged())) == ("completed", 2)
