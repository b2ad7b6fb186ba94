"""The tests that every framework passes. Its own file gives them a `kind` of backend."""

import asyncio
import json

import pytest
from conftest import eventually

from .backend import API_KEY, INSTRUCTIONS
from .mocks.script import INPUT_TOKENS, OUTPUT_TOKENS, SEAL
from .mocks.server import ACCOUNT
from .transcript import Transcript, of_chat

PRICED = (
    "> What do these cost? | Let me look. | price completed | price completed"
    " | 160 € together. | [completed]"
)
THANKED = "> Thanks. | Any time. | [completed]"


async def record_of(backend):
    told = Transcript()
    await backend.retell(told)
    return told.lines


async def assert_shows_the_record(viewer, backend):
    await viewer.catch_up()
    assert of_chat(viewer) == await record_of(backend)
    assert_no_secrets(viewer)


def assert_no_secrets(viewer):
    log, frames = json.dumps(viewer.world.logged()), "\n".join(viewer.frames)
    assert [secret for secret in (API_KEY, INSTRUCTIONS) if secret in log] == []
    assert [secret for secret in (API_KEY, INSTRUCTIONS, ACCOUNT, SEAL) if secret in frames] == []


async def assert_goes_on_from_the_history(backend, restored, viewer, models):
    """One that has only the history asks the model just what one with its own record does."""
    await restored.restore(await restored.history())
    assert await record_of(restored) == await record_of(backend)
    await backend.foldgate.copy("s", to="copy")
    backend.session = "copy"
    for each in (restored, backend):
        await each.say("Thanks.")
    from_history, from_record = map(backend.understood, models.requests[-2:])
    assert from_history == from_record
    await assert_shows_the_record(viewer, restored)


async def stop_a_story(backend, viewer, models):
    run = asyncio.create_task(backend.say("Tell me a story."))
    await eventually(lambda: "Once there was a" in viewer.story() or run.done())
    assert viewer.story().startswith("running: ")
    assert models.open_responses == 1
    await viewer.world.producer("gateway").stop("s")
    assert await run == "aborted"
    await eventually(lambda: models.open_responses == 0)


class Turns:
    async def test_calls_and_a_second_turn_show_as_they_are_on_record(self, start, viewer, models):
        backend = start()
        assert await backend.say("What do these cost?") == "completed"
        await assert_shows_the_record(viewer, backend)
        assert await backend.say("Thanks.") == "completed"
        await assert_shows_the_record(viewer, backend)
        assert viewer.story() == f"idle: {PRICED} | {THANKED}"
        assert INSTRUCTIONS in json.dumps(models.requests[-1])

    async def test_each_response_is_counted_once(self, start, viewer):
        backend = start()
        await backend.say("What do these cost?")
        await backend.say("Thanks.")
        await viewer.catch_up()
        counts = [turn["usage"] for turn in viewer.data("turn")]
        assert [(it["inputTokens"], it["outputTokens"]) for it in counts] == [
            (responses * INPUT_TOKENS, responses * OUTPUT_TOKENS) for responses in (2, 1)
        ]

    async def test_a_refusal_fails_the_run_once(self, start, viewer):
        with pytest.raises(Exception, match="the script has no reply"):
            await start().say("Sing.")
        await viewer.catch_up()
        assert viewer.story().startswith("failed: > Sing. | ! ")
        assert (len(viewer.data("notice")), len(viewer.data("turn"))) == (1, 1)
        assert_no_secrets(viewer)

    async def test_the_history_alone_gives_the_same_next_request(self, start, viewer, models):
        backend = start()
        await backend.say("What do these cost?")
        await assert_goes_on_from_the_history(backend, start(), viewer, models)
        assert viewer.story() == f"idle: {PRICED} | {THANKED}"


class Tokens:
    async def test_a_stop_hangs_up_on_the_model_and_the_next_turn_works(
        self, start, viewer, models
    ):
        backend, restored = start(), start("copy")
        await stop_a_story(backend, viewer, models)
        await backend.foldgate.copy("s", to="copy")
        await backend.say("Thanks.")
        await viewer.catch_up()
        assert viewer.story() == (
            f"idle: > Tell me a story. | Once there was a (interrupted) | [aborted] | {THANKED}"
        )
        assert_no_secrets(viewer)

        await restored.restore(await restored.history())
        assert await restored.say("Thanks.") == "completed"
        assert ["assistant", "Once there was a"] in await record_of(restored)

    async def test_deltas_are_merged_and_show_the_same(self, start, viewer, world):
        merging = start(merge=600)
        await merging.say("What do these cost?")
        await assert_shows_the_record(viewer, merging)
        await start("unmerged", merge=0).say("What do these cost?")
        # Of the words that were thought and said, this many are neither a part's first nor second.
        assert len(world.logged("unmerged")) - len(world.logged()) >= 8


class Approvals:
    async def test_one_call_is_allowed_and_one_is_refused(self, start, viewer, models):
        backend = start()
        assert await backend.say("Order both.") == "completed"
        await viewer.catch_up()
        [run] = viewer.data("run")
        assert run["state"] == "waiting"
        assert [call["status"] for call in viewer.data("tool")] == ["awaiting-approval"] * 2
        items = {it["callId"]: json.loads(it["arguments"])["item"] for it in viewer.data("tool")}
        verdicts = {it["id"]: items[it["callId"]] == "lamp" for it in run["pendingApprovals"]}
        assert sorted(verdicts.values()) == [False, True]

        assert await backend.decide(verdicts) == "completed"
        await assert_shows_the_record(viewer, backend)
        assert [call["status"] for call in viewer.data("tool")] == ["completed", "denied"]
        assert {it["id"]: it["data"]["status"] for it in viewer.nodes("approval")} == {
            id: "approved" if allowed else "denied" for id, allowed in verdicts.items()
        }
        assert viewer.story().startswith("idle: ")
        assert viewer.story().endswith("[blocked] | The lamp is on its way. | [completed]")
        await assert_goes_on_from_the_history(backend, start(), viewer, models)

    async def test_a_prompt_in_place_of_an_answer_ends_the_wait(self, start, viewer):
        await start().say("Order both.")
        await start().say("Thanks.")
        await viewer.catch_up()
        assert viewer.story().startswith("idle: > Order both. | order interrupted")
        assert viewer.story().endswith(f"[blocked] | {THANKED}")
        assert viewer.data("run")[0]["pendingApprovals"] == []
