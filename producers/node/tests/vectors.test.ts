// The cases that the Python library passes too.
import { createClient } from "redis";
import { expect, onTestFinished, test } from "vitest";
import erasures from "../../vectors/erasures.json" with { type: "json" };
import keys from "../../vectors/keys.json" with { type: "json" };
import merging from "../../vectors/merging.json" with { type: "json" };
import requests from "../../vectors/requests.json" with { type: "json" };
import stops from "../../vectors/stops.json" with { type: "json" };
import { erasureKey, namesWriter, purgedOf } from "../src/erasure.js";
import { KEY_FIELD } from "../src/events.js";
import { gatewayLogs } from "../src/gateway-log.js";
import { Gateway } from "../src/gateway.js";
import { agUiRequest, aiSdkRequest, type HistoryFormat } from "../src/index.js";
import { redisLogs } from "../src/redis-log.js";
import { keyOf } from "../src/request-key.js";
import { startWorld } from "./support.js";

test("merging saves entries in every vocabulary, and changes no view or history", async () => {
  const { producer, gateway, logged } = await startWorld();
  for (const [nth, { name, events, saved, format = "anthropic" }] of merging.entries()) {
    const [plain, merged] = await Promise.all(
      [0, 30].map(async (mergeMs) => {
        const session = `${nth}-${mergeMs}`;
        await producer("node-redis", { mergeMs }).run(session, events);
        // Keys and anchors count entries, so only they may differ.
        const view = (await gateway.view(session)).map(({ kind, data }) => ({ kind, data }));
        const { messages } = await producer("gateway").history(session, format as HistoryFormat);
        return { view, messages, entries: (await logged(session)).length };
      }),
    );
    expect(
      plain!.view.map(({ kind }) => kind),
      name,
    ).toContain("assistant");
    expect(merged, name).toEqual({ ...plain, entries: plain!.entries - saved });
  }
});

test.each(erasures.keys)("the erasure of $stream is recorded at $record", ({ stream, record }) => {
  expect(erasureKey(stream)).toBe(record);
});

test.each(erasures.records)("whether $record names $writer", ({ record, writer, named }) => {
  expect(namesWriter(record, writer)).toBe(named);
});

test.each(erasures.purges)("what $record says was purged of $writer", ({ record, writer, purged }) => {
  expect(purgedOf(record, writer) ?? null).toEqual(purged);
});

test.each(requests)("$sdk: $name", ({ sdk, request, sender, events }) => {
  const given = (sdk === "ai" ? aiSdkRequest : agUiRequest)(request, sender);
  expect(given.map((event) => ({ ...event, [KEY_FIELD]: undefined }))).toEqual(events);
});

test.each(keys)("$sdk: the key of $name", ({ sdk, requests, key }) => {
  for (const request of requests) expect(keyOf((sdk === "ai" ? aiSdkRequest : agUiRequest)(request)) ?? null).toBe(key);
});

test("a worker on Redis and a gateway read the same stops and duplicates off a log", async () => {
  const world = await startWorld();
  const redis = await createClient({ url: world.redis.url }).connect();
  onTestFinished(() => redis.destroy());
  for (const [nth, { name, entries, stopped, duplicate }] of stops.entries()) {
    let claim = "";
    for (const { time, event, ...rest } of entries) {
      const fields = Object.fromEntries(Object.entries(rest).map(([field, value]) => [field, String(value)]));
      const id = await redis.xAdd(`agent:${nth}:events`, `${time}-*`, { ...fields, event: JSON.stringify(event) });
      if (fields.writer === "w") claim = id;
    }
    for (const openLog of [redisLogs({ redis }), gatewayLogs(new Gateway(world.gateway))]) {
      const progress = await openLog(`${nth}`, "w").progress({ id: claim, index: 0 }, 1, true);
      expect.soft(progress, name).toEqual({ next: 1, stopped, duplicate, erased: false });
    }
  }
});
