"""A log grows past `archive-size` during a run, and moves to the archive."""

import asyncio
import json
import re

import pytest
from conftest import OpenRun, delta, eventually

KEY = "agent:s:events"
RESULTS = [
    {"type": "tool/result", "data": {"callId": f"c{nth}", "content": "x" * 2_000_000}}
    for nth in range(9)
]


@pytest.fixture
def world(empty_world, tmp_path):
    """Its session has more entries than a move leaves in Redis, so that a move always shows."""
    (archive := tmp_path / "archive").mkdir()
    empty_world.settings["FOLDGATE_ARCHIVE_URL"] = archive.as_uri()
    empty_world.settings["FOLDGATE_STALL_AFTER"] = "1h"
    empty_world.start_redis(durable=False)
    empty_world.start_gateway()
    old = json.dumps({"type": "user/message", "data": {"content": "Old"}})
    empty_world.redis.xadd(KEY, {"event": old}, "1-0")
    with empty_world.redis.pipeline() as pipe:
        for _ in range(1100):
            pipe.xadd(KEY, {"event": '{"type":"heartbeat"}'}, "1-*")
        pipe.execute()
    return empty_world


@pytest.fixture(params=["bytes", "gateway"])
async def run(world, request):
    # With no heartbeats, the run's last entry stays behind the results however long they take.
    run = await OpenRun.begin(world.producer(request.param, heartbeat=3600))
    for event in [{"type": "start"}, delta("Working")]:
        await run.write(event)
    await world.until("running: > Old | Working (streaming)")
    return run


async def until_moved(world):
    await eventually(lambda: not world.redis.xrange(KEY, "1-0", "1-0"))


@pytest.mark.parametrize("who", ["others", "the run"])
async def test_a_run_completes_when_large_results_move_its_log(world, run, who):
    others = world.producer()
    for result in RESULTS:
        await (others.append("s", result) if who == "others" else run.write(result))
    await until_moved(world)
    # The results follow once the run has gone on past them. If they came slowly, a move may take
    # only the first few, and leave too little for another.
    while True:
        await run.write(delta(" on"))
        if world.redis.memory_usage(KEY, samples=0) < 18_000_000:
            break
        await asyncio.sleep(0.2)
    assert await run.finish() == "completed"
    story = r"idle: > Old \| Working[^!]* on[^!]*\[completed\]"
    assert re.fullmatch(story, world.story())


async def test_a_stop_reaches_a_run_whose_log_has_moved(world, run):
    others = world.producer()
    for result in RESULTS:
        await others.append("s", result)
    await until_moved(world)
    await others.stop("s")
    assert await run.outcome == "aborted"
