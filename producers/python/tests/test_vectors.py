"""The cases that the Node library passes too."""

import json
from pathlib import Path

import pytest
from redis.asyncio import Redis

from foldgate import ag_ui_request, ai_sdk_request
from foldgate._erasure import erasure_key, names_writer, purged_of
from foldgate._events import KEY_FIELD
from foldgate._log import Mark, Progress
from foldgate._redis_log import RedisLogs
from foldgate._request_key import key_of


def cases(name):
    return json.loads((Path(__file__).parents[2] / "vectors" / name).read_text())


async def test_merging_saves_entries_in_every_vocabulary_and_changes_no_view_or_history(world):
    for nth, case in enumerate(cases("merging.json")):
        views, histories, entries = [], [], []
        for merge in (0, 600):
            session = f"{nth}-{merge}"
            await world.producer(merge=merge).run(session, case["events"])
            # Keys and anchors count entries, so only they may differ.
            views.append([(node["kind"], node["data"]) for node in world.view(session)])
            history = await world.producer("gateway").history(
                session, case.get("format", "anthropic")
            )
            histories.append(history["messages"])
            entries.append(len(world.logged(session)))
        assert "assistant" in dict(views[0]), case["name"]
        assert histories[1] == histories[0], case["name"]
        assert (views[1], entries[1]) == (views[0], entries[0] - case["saved"]), case["name"]


@pytest.mark.parametrize("case", cases("erasures.json")["keys"])
def test_an_erasure_is_recorded_beside_its_stream(case):
    assert erasure_key(case["stream"]) == case["record"]


@pytest.mark.parametrize("case", cases("erasures.json")["records"])
def test_the_record_of_an_erasure_names_its_writers(case):
    assert names_writer(case["record"], case["writer"]) == case["named"]


@pytest.mark.parametrize("case", cases("erasures.json")["purges"])
def test_the_record_of_a_purge_says_where_its_writers_stood(case):
    purged = purged_of(case["record"], case["writer"])
    assert (purged and purged._asdict()) == case["purged"]


@pytest.mark.parametrize("case", cases("requests.json"), ids=lambda case: case["name"])
def test_a_request_gives_its_events(case):
    helper = ai_sdk_request if case["sdk"] == "ai" else ag_ui_request
    events = helper(case["request"], **case.get("sender", {}))
    for event in events:
        event.pop(KEY_FIELD, None)
    assert events == case["events"]


@pytest.mark.parametrize("case", cases("keys.json"), ids=lambda case: case["name"])
def test_a_request_has_its_key(case):
    helper = ai_sdk_request if case["sdk"] == "ai" else ag_ui_request
    assert {key_of(helper(request)) for request in case["requests"]} == {case["key"]}


async def test_a_worker_on_redis_reads_stops_and_duplicates_off_the_log(empty_world):
    empty_world.start_redis(durable=False)
    async with Redis.from_url(empty_world.redis_url) as redis:
        logs = RedisLogs(redis, "<session>", "event", None)
        for nth, case in enumerate(cases("stops.json")):
            for entry in case["entries"]:
                fields = entry | {"event": json.dumps(entry["event"])}
                entry_id = await redis.xadd(str(nth), fields, f"{fields.pop('time')}-*")
                if entry.get("writer") == "w":
                    claim = Mark(entry_id.decode(), 0)
            progress = await logs.open(str(nth), "w").progress(claim, 1, True)
            assert progress == Progress(1, case["stopped"], case["duplicate"], False), case["name"]
