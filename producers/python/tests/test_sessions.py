"""Copying, purging and erasing a session, and going on afterwards."""

import asyncio
import json

import httpx
import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer
from conftest import PATIENCE, OpenRun, delta, mint

from foldgate import Producer, WriteError

START = {"type": "start"}


def producer_of(world, way="bytes", **options):
    """Its merging outlasts a test, so only a flush can send a delta that is held."""
    options |= {} if way == "gateway" else {"url": world.gateway_url}
    world.closers.append(producer := world.producer(way, merge=600, **options))
    return producer


def prompt(message_id, text=None):
    return {"type": "user/message", "data": {"id": message_id, "content": text or message_id}}


def exchange(foldgate, session, asked, said, key=None):
    """The prompt and its answer both have their text as their id."""
    answer = [START | {"messageId": said}, delta(said), {"type": "finish"}]
    return foldgate.run(session, answer, request=[prompt(asked)], key=key)


async def ids_of(foldgate, session):
    return [it["id"] for it in (await foldgate.history(session, "ai-sdk"))["messages"]]


def stop_and_purge(world):
    """It blocks the event loop, so a worker here hears of the stop only after the purge."""
    stop = {"type": "run/end", "data": {"reason": "aborted"}}
    world.redis.xadd("agent:s:events", {"event": json.dumps(stop)})
    httpx.post(f"{world.gateway_url}/v1/sessions/s/purge", timeout=PATIENCE).raise_for_status()


async def refusal_of(call):
    with pytest.raises(WriteError) as raised:
        await call
    return f"{raised.value.status} {raised.value}"


async def test_a_copy_has_what_a_run_holds_or_ends_at_a_message_and_goes_on(world, way):
    foldgate = producer_of(world, way)
    await exchange(foldgate, "s", "Hi", "Hello")
    run = await OpenRun.begin(foldgate, request=[prompt("And?")])
    for event in (START, delta("Held"), delta(" back")):
        await run.write(event)
    await foldgate.copy("s", to="all")
    await foldgate.copy("s", to="fork", through="Hello")
    assert await run.finish() == "completed"
    assert world.story("all").endswith("> And? | Held back (interrupted) | [interrupted]")
    assert await exchange(foldgate, "fork", "Or?", "Other") == "completed"
    assert await ids_of(foldgate, "fork") == ["Hi", "Hello", "Or?", "Other"]


async def test_a_purge_takes_deleted_bytes_and_leaves_keys_and_a_log_that_goes_on(world, way):
    foldgate = producer_of(world, way)
    await exchange(foldgate, "s", "Hi", "Hello", key="once")
    await foldgate.append("s", prompt("u2", "Secret"))
    deleted = foldgate.append("s", {"type": "chat/delete", "data": {"id": "u2"}})
    await asyncio.gather(deleted, foldgate.purge("s"))
    assert "Secret" not in json.dumps(world.logged())
    assert await exchange(foldgate, "s", "Never", "Twice", key="once") == "duplicate"
    assert await exchange(foldgate, "s", "And?", "More", key="twice") == "completed"
    assert await ids_of(foldgate, "s") == ["Hi", "Hello", "And?", "More"]


async def test_a_purge_is_refused_during_a_run_and_after_a_stop_the_worker_aborts(world, way):
    foldgate = producer_of(world, way)
    run = await OpenRun.begin(foldgate, request=[prompt("Hi")])
    for event in (START, delta("Half")):
        await run.write(event)
    assert (await refusal_of(foldgate.purge("s"))).startswith("409 cannot purge s")
    if way != "gateway":
        await world.until_checked()
    stop_and_purge(world)
    await run.write(delta(" late"))
    assert await run.outcome == "aborted"
    assert world.story() == "idle: > Hi | Half (interrupted) | [aborted]"


async def test_a_keyed_run_with_only_its_claim_hears_of_a_stop_that_was_purged(world, way):
    run = await OpenRun.begin(producer_of(world, way), key="once")
    stop_and_purge(world)
    assert await run.outcome == "aborted"


async def test_an_erasure_takes_a_run_that_was_begun_just_before_it(world, way):
    foldgate = producer_of(world, way)
    run = foldgate.run("s", lambda _: asyncio.Future(), request=[prompt("Secret")], key="once")
    assert await asyncio.gather(run, foldgate.erase("s")) == ["aborted", None]
    assert world.view() == []


async def test_each_call_sends_a_token_for_its_sessions_and_is_told_what_is_wrong(empty_world):
    world = empty_world
    world.settings["FOLDGATE_AUTH_SECRET"] = "a secret that is only for this test"
    world.settings["FOLDGATE_MAX_REQUEST_EVENTS"] = "15"
    world.start_redis()
    world.start_gateway()

    async def token(session, to=None):
        return mint(world, session, "--session", to or session, "--publish")

    async def wide_token(_):
        return mint(world, "*", "--publish")

    foldgate = producer_of(world, token=token)
    await foldgate.append("s", prompt("Hi"))
    await foldgate.copy("s", to="t")
    assert await refusal_of(producer_of(world, token=wide_token).copy("s", to="t")) == (
        "409 cannot copy s to t: the gateway answered 409: the session t exists already"
    )
    await foldgate.append("s", *map(prompt, "abcdefghijklmnop"))
    assert "`max-request-events`" in await refusal_of(foldgate.copy("s", to="u"))
    assert (await refusal_of(foldgate.purge("s"))).startswith("403 cannot purge s")
    assert (await refusal_of(foldgate.erase("s"))).startswith("403 cannot erase s")

    with pytest.raises(ValueError, match="`through` must"):
        await foldgate.copy("s", to="u", through="")
    for call in (foldgate.purge, foldgate.erase, lambda to: foldgate.copy("s", to=to)):
        with pytest.raises(ValueError, match="a session id"):
            await call("s?prefix=a:")
    with pytest.raises(ValueError, match="`erase` needs a gateway"):
        await world.producer().erase("s")


async def test_after_a_lost_reply_a_copy_says_it_may_be_made_and_the_others_repeat(world):
    statuses = []

    async def relay(request):
        url, headers = world.gateway_url + request.path, {"content-type": "application/json"}
        body = await request.read()
        async with httpx.AsyncClient() as client:
            answer = await client.request(request.method, url, headers=headers, content=body)
        statuses.append(answer.status_code)
        return web.Response(status=504 if len(statuses) % 2 else statuses[-1], body=answer.content)

    await exchange(world.producer(), "s", "Hi", "Hello")
    async with RawTestServer(relay, host="127.0.0.1") as server:
        world.closers.append(foldgate := Producer(str(server.make_url(""))))
        assert (await refusal_of(foldgate.copy("s", to="t"))).endswith("may have made it")
        await foldgate.purge("s")
        assert world.story() == world.story("t") == "idle: > Hi | Hello | [completed]"
        await foldgate.erase("s")
    assert (statuses, world.view()) == ([201, 409, 204, 204, 204, 204], [])


async def test_an_erasure_goes_ahead_when_this_producers_own_write_cannot(world):
    foldgate = producer_of(world, retry=0.1)
    await foldgate.append("s", prompt("Secret"))
    world.redis.config_set("maxmemory", 1)
    await asyncio.gather(refusal_of(foldgate.append("s", prompt("More"))), foldgate.erase("s"))
    assert world.logged() == []
