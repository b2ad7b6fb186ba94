"""Erasing all of a user's sessions."""

import asyncio
import time

import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer
from conftest import OpenRun, mint
from test_sessions import producer_of, prompt, refusal_of

from foldgate import Producer

SECRET = prompt("Secret")


async def test_it_takes_the_users_sessions_runs_and_updates_and_nobody_elses(world, way):
    foldgate = producer_of(world, way)
    for session in ("a|b:", "a|b:old", "a|bc:1"):
        await foldgate.append(session, SECRET)
    await foldgate.erase("a|b:")
    assert len(world.logged("a|b:old")) == 1

    other = await OpenRun.begin(foldgate, "a|bc:1")
    run = foldgate.run("a|b:new", lambda _: asyncio.Future(), request=[SECRET], key="once")
    updates = [foldgate.update("a|b:marked", meta={"count": count}) for count in range(3)]
    outcome, *_ = await asyncio.gather(run, *updates, foldgate.erase(prefix="a|b:"))
    assert outcome == "aborted"
    assert [world.view(f"a|b:{name}") for name in ("old", "new", "marked")] == [[], [], []]
    assert await other.finish() == "completed"
    assert "Secret" in world.story("a|bc:1")


async def test_a_token_function_is_given_a_pattern_and_a_wrong_call_erases_nothing(empty_world):
    world = empty_world
    world.settings["FOLDGATE_AUTH_SECRET"] = "a secret that is only for this test"
    world.start_redis()
    world.start_gateway()

    async def token(session):
        return mint(world, session, "--erase")

    foldgate = producer_of(world, token=token)
    await foldgate.append("ann:1", SECRET)
    for prefix in ("", "ann", "ann:*", "*:", ["ann:"]):
        with pytest.raises(ValueError, match="`prefix` must"):
            await foldgate.erase(prefix=prefix)
    for call in (foldgate.erase(), foldgate.erase("ann:1", prefix="ann:")):
        with pytest.raises(ValueError, match="either"):
            await call
    narrow = producer_of(world, token=await token("bob:*"))
    assert (await refusal_of(narrow.erase(prefix="ann:"))).startswith("403 cannot erase ann:*")
    assert len(world.logged("ann:1")) == 1
    await foldgate.erase(prefix="ann:")
    assert world.logged("ann:1") == []


async def test_it_repeats_a_503_for_longer_than_any_other_failure_but_not_for_ever(empty_world):
    done_at, ending = time.monotonic() + 2, [502, 204]

    async def answer(_):
        return web.Response(status=ending.pop(0) if ending and time.monotonic() > done_at else 503)

    async with RawTestServer(answer, host="127.0.0.1") as server:
        patient, hasty = (Producer(str(server.make_url("")), retry=it) for it in (1, 0.02))
        empty_world.closers += [patient, hasty]
        await patient.erase(prefix="ann:")
        assert ending == []
        assert "the gateway answered 503" in await refusal_of(hasty.erase(prefix="ann:"))
