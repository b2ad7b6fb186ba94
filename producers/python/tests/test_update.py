"""Labels and meta."""

import asyncio
import json

import pytest
from conftest import OpenRun, delta, eventually
from test_vectors import cases

from foldgate import Producer

PINNED = {"pinned": True}


def shown(world, session="s"):
    return next(node["data"] for node in world.view(session) if node["kind"] == "session")


async def test_an_update_shows_as_it_was_given_or_is_refused_with_its_cause(world, way):
    foldgate = world.producer(way)
    for nth, case in enumerate(cases("updates.json")):
        await foldgate.update(f"{nth}", labels={"old": True}, meta={"kept": 1, "gone": 1})
        if "refused" in case:
            with pytest.raises(ValueError, match=case["refused"]):
                await foldgate.update(f"{nth}", **case["update"])
            assert len(world.logged(nth)) == 1, case["name"]
        else:
            await foldgate.update(f"{nth}", **case["update"])
            assert shown(world, nth) == case["shows"], case["name"]


async def test_an_update_has_no_number_and_neither_stops_a_run_nor_sends_what_it_holds(world, way):
    foldgate = world.producer(way, merge=600)
    await foldgate.update("alone", labels=PINNED)
    assert [list(fields) for _, fields in world.redis.xrange("agent:alone:events")] == [["event"]]

    run = await OpenRun.begin(foldgate)
    for event in ({"type": "start"}, delta("Held"), delta(" back")):
        await run.write(event)
    await foldgate.update("s", labels=PINNED)
    assert "back" not in json.dumps(world.logged())
    assert shown(world) == {"labels": ["pinned"]}
    assert (await run.finish(), world.story()) == ("completed", "idle: Held back | [completed]")


async def test_updates_keep_their_order_though_the_first_is_retried_and_cancelled(world, way):
    foldgate = world.producer(way)
    world.redis.config_set("maxmemory", 1)
    first = asyncio.create_task(foldgate.update("s", meta={"count": 0}))
    await eventually(lambda: "errorstat_OOM" in world.redis.info("errorstats"))
    first.cancel()
    world.redis.config_set("maxmemory", 0)
    await asyncio.gather(*(foldgate.update("s", meta={"count": it}) for it in range(1, 20)))
    assert [event["data"]["meta"]["count"] for event in world.logged()] == list(range(20))


async def test_the_limit_on_meta_is_the_gateways_and_what_is_removed_does_not_count(world):
    foldgate, text = world.producer(), "é" * 2044
    await foldgate.update("s", meta={"a": text, "b" * 5000: None})
    with pytest.raises(ValueError, match="at most 4096 bytes"):
        await foldgate.update("s", meta={"a": f"{text}."})
    with pytest.raises(ValueError, match="such as NaN"):
        await foldgate.update("s", meta={"a": {"b": float("nan")}})
    assert shown(world) == {"meta": {"a": text}}
    for label in ("\ud83c", 7):
        with pytest.raises(ValueError, match="must be a text"):
            await foldgate.update("s", labels={label: True})


async def test_an_update_renews_a_keys_life_and_never_cuts_it(world):
    foldgate = world.producer(expire=1000)
    for session in ("short", "long", "kept"):
        world.redis.xadd(f"agent:{session}:events", {"event": "{}"})
    world.redis.expire("agent:short:events", 100)
    world.redis.expire("agent:long:events", 5000)
    thousands = []
    for session in ("new", "short", "long", "kept"):
        await foldgate.update(session, labels=PINNED)
        seconds = world.redis.ttl(f"agent:{session}:events")
        thousands.append("never" if seconds < 0 else round(seconds / 1000))
    assert thousands == [1, 1, 5, "never"]


async def test_a_key_that_an_update_made_expires_though_its_first_reply_was_lost(world):
    def undo_expiry():
        world.redis.persist("agent:s:events")

    async with world.losing_a_reply(undo_expiry) as redis:
        await Producer(redis, expire=1000).update("s", labels=PINNED)
    assert world.redis.ttl("agent:s:events") > 0
    assert shown(world) == {"labels": ["pinned"]}
