// Labels and meta.
import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import type { Update } from "../src/index.js";
import { callsOf, delta, openRun, START, startWorld, WAYS, type World } from "./support.js";

// An import would take the name `__proto__` for a prototype.
const vectors = JSON.parse(readFileSync(new URL("../../vectors/updates.json", import.meta.url), "utf8")) as {
  name: string;
  update: Update;
  shows?: object;
  refused?: string;
}[];
const PIN = { labels: { pinned: true } };

async function shown({ gateway }: World, session = "s"): Promise<unknown> {
  return (await gateway.view(session)).find(({ kind }) => kind === "session")?.data;
}

describe.each(WAYS)("through %s", (way) => {
  test("an update shows as it was given, or is refused with its cause", async () => {
    const world = await startWorld();
    const foldgate = world.producer(way);
    for (const [nth, { name, update, shows, refused }] of vectors.entries()) {
      await foldgate.update(`${nth}`, { labels: { old: true }, meta: { kept: 1, gone: 1 } });
      if (refused) await expect(foldgate.update(`${nth}`, update), name).rejects.toThrow(refused);
      else await foldgate.update(`${nth}`, update);
      if (shows) expect(await shown(world, `${nth}`), name).toEqual(shows);
      expect(await world.logged(`${nth}`), name).toHaveLength(refused ? 1 : 2);
    }
  });

  test("an update is one entry with no number, which neither stops a run nor sends what it holds", async () => {
    const world = await startWorld();
    const foldgate = world.producer(way, { mergeMs: 600_000 });
    await foldgate.update("alone", PIN);
    const [, ...fields] = world.redis.cli("XRANGE", "agent:alone:events", "-", "+").split("\n");
    expect(fields).toEqual(["event", JSON.stringify({ type: "session/update", data: PIN })]);

    const run = await openRun(foldgate);
    for (const event of [START, delta("Held"), delta(" back")]) await run.write(event);
    await foldgate.update("s", PIN);
    expect(JSON.stringify(await world.logged())).not.toContain("back");
    expect(await shown(world)).toEqual({ labels: ["pinned"] });
    run.finish();
    expect([await run.outcome, await world.story()]).toEqual(["completed", "idle: Held back | [completed]"]);
  });

  test("updates keep the order of their calls, though the first must be tried again", async () => {
    const world = await startWorld();
    const foldgate = world.producer(way);
    world.redis.cli("CONFIG", "SET", "maxmemory", "1");
    const first = foldgate.update("s", { meta: { count: 0 } });
    await expect.poll(() => world.redis.cli("INFO", "errorstats")).toContain("OOM");
    world.redis.cli("CONFIG", "SET", "maxmemory", "0");
    const counts = Array.from({ length: 20 }, (_, count) => count);
    await Promise.all([first, ...counts.slice(1).map((count) => foldgate.update("s", { meta: { count } }))]);
    expect((await world.logged()).map(({ data }) => data)).toEqual(counts.map((count) => ({ meta: { count } })));
  });
});

test("the limit on meta is the gateway's, to the byte, and what is removed does not count", async () => {
  const world = await startWorld();
  const foldgate = world.producer();
  const meta = { a: "é".repeat(2044) };
  await foldgate.update("s", { meta: { ...meta, ["b".repeat(5000)]: null } });
  await expect(foldgate.update("s", { meta: { a: `${meta.a}.` } })).rejects.toThrow("at most 4096 bytes");
  await expect(foldgate.update("s", { meta: { a: { b: NaN } } })).rejects.toThrow("such as NaN");
  expect(await shown(world)).toEqual({ meta });
  for (const wrong of [undefined, { ...PIN, title: "Hi" }, { labels: new Set("a") }, { labels: { "\ud83c": true } }]) {
    await expect(foldgate.update("s", wrong as never)).rejects.toThrow(TypeError);
  }
});

test.each(["node-redis", "ioredis"] as const)("on %s, an update renews a key's life and never cuts it", async (way) => {
  const { producer, redis } = await startWorld();
  const foldgate = producer(way, { expireSeconds: 1000 });
  for (const session of ["short", "long", "kept"]) redis.append(session, START);
  redis.cli("EXPIRE", "agent:short:events", "100");
  redis.cli("EXPIRE", "agent:long:events", "5000");
  const thousands = [];
  for (const session of ["new", "short", "long", "kept"]) {
    await foldgate.update(session, PIN);
    const seconds = Number(redis.cli("TTL", `agent:${session}:events`));
    thousands.push(seconds < 0 ? "never" : Math.round(seconds / 1000));
  }
  expect(thousands).toEqual([1, 1, 5, "never"]);
  const expiries = callsOf(redis, "expire");
  await producer(way).update("long", PIN);
  expect(callsOf(redis, "expire")).toBe(expiries);
});
