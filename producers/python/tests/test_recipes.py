"""The Python programs of docs/recipes.md, run from its text."""

import asyncio
import json
import re
import runpy
import sys
from contextlib import chdir, closing
from types import SimpleNamespace

import pytest
from conftest import ROOT, delta, eventually, mint
from test_sessions import prompt

PROGRAMS = {
    section.split("\n")[0]: code[1]
    for section in (ROOT / "docs/recipes.md").read_text().split("\n## ")
    if (code := re.search(r"```python\n(.*?)```", section, re.S))
}
STREAM, END_OF_TIME = "foldgate:activity", 2**62


@pytest.fixture
def load(empty_world, monkeypatch):
    """Starts the servers, and gives a recipe's names, with a `start` that runs it as a program."""
    world = empty_world

    def load(heading, *changes):
        world.settings |= {"FOLDGATE_INDEX": "true", "FOLDGATE_AUTH_SECRET": "s" * 32}
        world.start_redis(durable=False)
        world.start_gateway()
        token = mint(world, "*", "--inspect")
        env = {"REDIS_URL": world.redis_url, "GATEWAY_URL": world.gateway_url, "TOKEN": token}
        world.settings = world.settings | env
        for name, value in env.items():
            monkeypatch.setenv(name, value)
        code, path = PROGRAMS[heading], world.directory / "recipe.py"
        for old, new in changes:
            assert old in code
            code = code.replace(old, new)
        path.write_text(code)

        def start():
            return world.start([sys.executable, path], lambda: True)

        return SimpleNamespace(**runpy.run_path(path), start=start)

    with chdir(world.directory):
        yield load


def order_of(entry):
    return [int(part) for part in entry.split("-")]


def backend_of(world):
    token = mint(world, "*", "--publish", "--erase")
    world.closers.append(producer := world.producer(url=world.gateway_url, token=token))
    return producer


def exchange(foldgate, session, asked, said="Yes.", usage=None, request=()):
    finish = {"type": "finish", "messageMetadata": {"usage": usage, "model": "small"}}
    answer = [{"type": "start"}, delta(said), finish if usage else {"type": "finish"}]
    return foldgate.run(session, answer, request=[*request, prompt(asked)])


async def until_announcing(world, foldgate):
    """What is logged before the index has begun is not announced."""
    while not world.redis.exists(STREAM):
        await exchange(foldgate, "warm:up", "Hi")
        await asyncio.sleep(0.1)


async def test_billing_counts_each_token_once_through_repeats_and_crashes(load, empty_world, capfd):
    world = empty_world
    # The program dies halfway through a batch, for as long as this file is there.
    last_line = 'db.execute("UPDATE progress'
    recipe = load(
        "Billing for each user",
        (last_line, f"os.path.exists('crash') and os._exit(9); {last_line}"),
    )
    foldgate, crash = backend_of(world), world.directory / "crash"
    await until_announcing(world, foldgate)
    for session, tokens in [("ann:1", 1), ("ann:1", 10), ("ann:2", 100), ("anna:1", 1000)]:
        usage = {"inputTokens": tokens, "outputTokens": 2 * tokens}
        await exchange(foldgate, session, f"Hi {tokens}", usage=usage)
    await exchange(foldgate, "ann:3", "Uncounted")
    await foldgate.copy("ann:1", to="ann:fork")

    def charges():
        return [change for _, change in world.redis.xrange(STREAM) if "usage" in change]

    await eventually(lambda: len(charges()) >= 4)
    with closing(recipe.open_ledger()) as db:

        def bill(user, since=0):
            return recipe.tokens_of(db, user, since, END_OF_TIME)

        async def until_read():
            [(last, _)] = world.redis.xrevrange(STREAM, count=1)
            read = "SELECT seen FROM progress"
            await eventually(lambda: order_of(db.execute(read).fetchone()[0]) >= order_of(last))

        crash.touch()
        assert (recipe.start().wait(), bill("ann")) == (9, [])
        crash.unlink()
        program = recipe.start()
        await until_read()
        for change in charges():
            world.redis.xadd(STREAM, change)
        await until_read()
        assert bill("ann") == [("small", "inputTokens", 111), ("small", "outputTokens", 222)]
        assert bill("anna") == [("small", "inputTokens", 1000), ("small", "outputTokens", 2000)]
        assert bill("an") == bill("ann", since=END_OF_TIME - 1) == []
        assert "trimmed" not in capfd.readouterr().err

        program.kill()
        program.wait()
        correction = {"session": "ann:1", "change": "usage", "model": "small", "receipt": "new"}
        correction["usage"] = json.dumps({"inputTokens": -11})
        world.redis.xadd(STREAM, correction, maxlen=1, approximate=False)
        recipe.start()
        await until_read()
        assert bill("ann")[0] == ("small", "inputTokens", 100)
        assert "trimmed" in capfd.readouterr().err

        for model, tokens in [("large", 3), ("small", 4)]:
            metadata = {"model": model, "usage": {"inputTokens": tokens}}
            await foldgate.append("cy:1", {"type": "start-step"})
            await foldgate.append("cy:1", {"type": "message-metadata", "messageMetadata": metadata})
        await foldgate.append("cy:1", {"type": "finish"})
        await eventually(lambda: bill("cy"))
        assert bill("cy") == [("large", "inputTokens", 3), ("small", "inputTokens", 4)]


def holds(db, word):
    """Whether any row has the word. Unlike `search`, this brings nothing up to date."""
    return bool(db.execute("SELECT 1 FROM chats(?)", [word]).fetchall())


async def test_search_finds_only_what_the_users_own_chats_still_say(load, empty_world):
    world = empty_world
    recipe, foldgate = load("Full-text search"), backend_of(world)
    await exchange(foldgate, "ann:old", "Lunch in Zürich?", "Try the quayside.")
    await until_announcing(world, foldgate)
    world.redis.delete(STREAM)
    with closing(recipe.open_index()) as db:

        def found(query, user="ann"):
            return sorted(session for session, _ in recipe.search(db, user, query))

        recipe.start()
        await eventually(lambda: holds(db, "quayside"))
        system = {"role": "system", "content": "Confidential"}
        await exchange(foldgate, "ann:1", 'Say "zurich" OR NOT', "Привет", request=[system])
        for session in ("anna:1", "ANN:1"):
            await exchange(foldgate, session, "Zurich", f"walrus{session[:-2]}x{len(session)}")
        for word in ("привет", "walrusannax6", "walrusannx5"):
            await eventually(lambda word=word: holds(db, word))

        assert recipe.search(db, "ann", "ZURICH quayside") == [
            ("ann:old", "Lunch in Zürich?\nTry the quayside.")
        ]
        assert (found("zurich"), found("zurich", "anna")) == (["ann:1", "ann:old"], ["anna:1"])
        for query in ('"zurich', "zurich OR", "NOT\0zurich\ud83c", "(привет) *"):
            assert "ann:1" in found(query), query
        others = b"anna:1".hex()
        for query in (
            "",
            '"',
            "*",
            "zur*",
            "confidential",
            "walrusannx5",
            f'x") OR key: ("{others}',
        ):
            assert found(query) == [], query

        rewind = {"type": "chat/rewind", "data": {"from": "Lunch in Zürich?"}}
        await exchange(foldgate, "ann:old", "Dinner in Basel?", request=[rewind])
        await eventually(lambda: holds(db, "basel"))
        assert not holds(db, "quayside")
        await foldgate.append(
            "ann:old", {"type": "chat/delete", "data": {"id": "Dinner in Basel?"}}
        )
        await foldgate.erase("ann:1")
        assert found("basel") == found("привет") == []


async def test_the_sweep_adds_a_copy_and_takes_the_bytes_of_what_has_gone(load, empty_world):
    world = empty_world
    recipe, foldgate = load("Full-text search", ("3600", "0")), backend_of(world)
    await exchange(foldgate, "ann:1", "marzipan", "nougat")
    await foldgate.copy("ann:1", to="bob:fork")
    await exchange(foldgate, "cy:1", "quince")
    with closing(recipe.open_index()) as db:
        gateway, program = world.processes[-1], recipe.start()
        await eventually(lambda: recipe.search(db, "bob", "marzipan") and holds(db, "quince"))
        await foldgate.erase("ann:1")
        await foldgate.erase("cy:1")
        await foldgate.append("bob:fork", {"type": "chat/delete", "data": {"id": "marzipan"}})
        file = world.directory / "search.db"
        await eventually(lambda: not re.search(b"arzipan|uince", file.read_bytes()))
        assert recipe.search(db, "bob", "nougat") == [("bob:fork", "nougat")]

        for process in (program, gateway):
            process.terminate()
            process.wait()
        world.settings["FOLDGATE_ERASE_AFTER"] = "1ms"
        world.start_gateway()
        recipe.start()
        await eventually(lambda: b"ougat" not in file.read_bytes())
