"""Reading a history back: what it waits for, what the request helpers put in it, how it fails."""

import asyncio

import pytest
from conftest import OpenRun, delta, mint

from foldgate import Producer, WriteError, ag_ui_request, ai_sdk_request

START = {"type": "start"}


@pytest.fixture
def world(empty_world):
    empty_world.settings["FOLDGATE_NO_AUTH_ALL_ROUTES"] = "true"
    empty_world.start_redis()
    empty_world.start_gateway()
    return empty_world


def reader(world, way="bytes", **options):
    """Its merging outlasts a test, so only a flush can send a delta that is held."""
    url = None if way == "gateway" else world.gateway_url
    producer = world.producer(way, url=url, merge=600, **options)
    world.closers.append(producer)
    return producer


def asking(text):
    prompt = {"id": "u1", "role": "user", "parts": [{"type": "text", "text": text}]}
    return ai_sdk_request({"messages": [prompt]})


async def texts_of(producer):
    messages = (await producer.history("s", "ai-sdk"))["messages"]
    return [part["text"] for it in messages for part in it["parts"] if part["type"] == "text"]


async def test_an_agent_reads_its_own_last_words_and_its_lanes_while_they_are_held(world, way):
    foldgate, read = reader(world, way), []
    assert await foldgate.history("s", "anthropic") == {"position": 0, "messages": []}

    async def lane():
        for event in (START, delta("In "), delta("a "), delta("lane")):
            yield event
        read.append(await texts_of(foldgate))

    async def agent(write, pipe):
        for event in (START, delta("One "), delta("two "), delta("three")):
            await write(event)
        read.append(await texts_of(foldgate))
        await pipe(lane())

    await foldgate.run("s", agent, request=asking("Count"))
    assert read == [["Count", "One two three"], ["Count", "One two three", "In a lane"]]


async def test_it_waits_for_an_append_and_for_a_keyed_request_in_other_tasks(world, way):
    foldgate = reader(world, way)
    first = {"type": "user/message", "data": {"id": "u0", "content": "First"}}
    _, texts = await asyncio.gather(foldgate.append("s", first), texts_of(foldgate))
    assert texts == ["First"]
    running = foldgate.run("s", [], request=asking("Second"), key="k")
    assert await asyncio.gather(running, texts_of(foldgate)) == ["completed", ["First", "Second"]]


async def test_it_does_not_wait_for_a_run_that_never_pauses(world, way):
    foldgate = reader(world, way)
    run = await OpenRun.begin(foldgate, request=asking("Go"))
    reading = asyncio.create_task(texts_of(foldgate))
    for _ in range(200_000):
        await run.write({"type": "heartbeat"})
        if reading.done():
            break
    assert reading.result() == ["Go"]
    assert await run.finish() == "completed"


async def test_cancelling_it_leaves_the_run_alone(world):
    foldgate = reader(world)
    running = asyncio.create_task(foldgate.run("s", [delta("On")], request=asking("Go"), key="k"))
    reading = asyncio.create_task(texts_of(foldgate))
    for _ in range(3):
        await asyncio.sleep(0)
    assert reading.cancel()
    assert await running == "completed"
    assert await texts_of(foldgate) == ["Go", "On"]


async def test_a_prompt_comes_back_as_it_was_posted_with_its_author(world):
    foldgate = reader(world)
    image = {"type": "image", "source": {"type": "data", "value": "AAAA", "mimeType": "image/png"}}
    content = [{"type": "text", "text": "Compare"}, image, {"type": "text", "text": "with this"}]
    prompt = {"id": "u1", "role": "user", "content": content}
    await foldgate.run("s", [], request=ag_ui_request({"messages": [prompt]}, name="Ada"))
    assert (await foldgate.history("s", "ag-ui"))["messages"] == [prompt | {"name": "Ada"}]


async def test_a_regenerate_beside_others_keeps_the_prompt_and_the_answer(world):
    foldgate = reader(world)
    await foldgate.run("s", [START | {"messageId": "a1"}, delta("Old")], request=asking("Hi"))
    prompt = {"id": "u1", "role": "user", "parts": [], "metadata": {"foldgate": {"logged": True}}}
    body = {"trigger": "regenerate-message", "messageId": "a1", "messages": [prompt]}
    await foldgate.run("s", [START, delta("More")], request=ai_sdk_request(body), beside=True)
    assert await texts_of(foldgate) == ["Hi", "Old", "More"]
    await foldgate.run("s", [START, delta("New")], request=ai_sdk_request(body))
    assert await texts_of(foldgate) == ["Hi", "New"]
    assert world.logged().count({"type": "chat/rewind", "data": {"from": "a1"}}) == 1


async def test_a_producer_on_redis_sends_its_token_and_is_told_what_it_lacks(empty_world):
    world = empty_world
    world.settings["FOLDGATE_AUTH_SECRET"] = "a secret that is only for this test"
    world.start_redis()
    world.start_gateway()

    async def token(session):
        return mint(world, session, "--publish")

    foldgate = reader(world, token=token)
    await foldgate.append("s", *asking("Hi"))
    assert await texts_of(foldgate) == ["Hi"]

    with pytest.raises(WriteError, match="cannot read the history: the gateway answered 403"):
        await texts_of(reader(world, token=mint(world, "s")))
    with pytest.raises(WriteError, match="answered 400"):
        await foldgate.history("s", "morse")
    with pytest.raises(ValueError, match="a session id"):
        await foldgate.history("no good", "ai-sdk")
    with pytest.raises(ValueError, match="give the producer `url`"):
        await texts_of(world.producer())
    with pytest.raises(ValueError, match="`url` needs a Redis client"):
        Producer(world.gateway_url, url=world.gateway_url)


async def test_it_outlasts_a_gateway_that_is_away_and_gives_up_after_retry(empty_world):
    world = empty_world
    world.settings["FOLDGATE_NO_AUTH_ALL_ROUTES"] = "true"
    world.start_redis()
    foldgate = reader(world)
    await foldgate.append("s", *asking("Hi"))
    reading = asyncio.create_task(texts_of(foldgate))
    with pytest.raises(WriteError, match="cannot read the history"):
        await texts_of(reader(world, retry=0.1))
    world.start_gateway()
    assert await reading == ["Hi"]


async def test_it_fails_if_what_it_should_include_cannot_be_written(world):
    foldgate = reader(world)
    run = await OpenRun.begin(foldgate)
    world.redis.execute_command("ACL", "SETUSER", "default", "-xadd")
    await run.write(delta("Lost"))
    with pytest.raises(WriteError, match="cannot write to the log"):
        await texts_of(foldgate)
    with pytest.raises(WriteError):
        await run.outcome


@pytest.mark.parametrize("helper", [ai_sdk_request, ag_ui_request])
def test_a_wrong_sender_is_named(helper):
    for field, value in (("name", ""), ("by", 7)):
        with pytest.raises(ValueError, match=f"`{field}` must"):
            helper({"messages": [{"role": "user"}]}, **{field: value})
