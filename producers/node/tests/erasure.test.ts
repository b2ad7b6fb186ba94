// A session is erased while a worker writes to it.
import { execFileSync } from "node:child_process";
import { connect, createServer } from "node:net";
import { createClient } from "redis";
import { describe, expect, onTestFinished, test } from "vitest";
import { listen } from "../../../clients/typescript/tests/support/ports.js";
import { createProducer, type Producer, WriteError } from "../src/index.js";
import { callsOf, delta, openRun, openStream, START, startWorld, untilChecked, WAYS, type World } from "./support.js";

const PROMPT = { type: "user/message", data: { id: "u1", content: "Secret" } };

const startListedWorld = (): Promise<World> => startWorld([], { FOLDGATE_INDEX: "true" });

/** It blocks this process, so the worker is paused from before the erasure until after it. */
function erase({ gateway }: World): void {
  execFileSync("curl", ["--silent", "--fail", "--noproxy", "*", "-X", "DELETE", `${gateway.url}/v1/sessions/s`]);
}

async function listed({ gateway }: World): Promise<string[]> {
  const { sessions } = (await (await fetch(`${gateway.url}/v1/sessions`)).json()) as { sessions: string[] };
  return sessions;
}

async function expectNoTrace(world: World): Promise<void> {
  expect(await world.gateway.view("s")).toEqual([]);
  // Once a later session is listed, the index has heard of whatever the worker wrote.
  await world.producer().append("later", PROMPT);
  const summaries = async () => (await fetch(`${world.gateway.url}/v1/summaries/view`)).text();
  await expect.poll(summaries).toContain('"later"');
  expect(await listed(world)).toEqual(["later"]);
  await expect.poll(() => world.logged()).toEqual([]);
}

/** A producer that never hears the reply to its first write. The session is erased in its place. */
async function losingFirstReply(world: World, way: "node-redis" | "gateway"): Promise<Producer> {
  let hasLost = false;
  const relay = createServer((near) => {
    const far = connect(way === "gateway" ? world.gateway.port : Number(world.redis.port), "127.0.0.1");
    const close = (): void => [near, far].forEach((socket) => socket.destroy());
    for (const socket of [near, far]) socket.on("error", close).on("close", close);
    let isDoomed = false;
    near.on("data", (request) => (isDoomed ||= !hasLost && request.includes("Secret"))).pipe(far);
    far.on("data", (reply) => {
      if (!isDoomed) return void near.write(reply);
      hasLost = true;
      erase(world);
      close();
    });
  });
  const url = await listen(relay);
  onTestFinished(() => void relay.close());
  if (way === "gateway") return createProducer({ url });
  const redis = await createClient({ url: url.replace("http", "redis") })
    .on("error", () => {})
    .connect();
  onTestFinished(() => redis.destroy());
  return createProducer({ redis });
}

describe.each(WAYS)("through %s", (way) => {
  test("a worker that is paused across an erasure aborts its agent, and leaves no trace", async () => {
    const world = await startListedWorld();
    const run = await openRun(world.producer(way));
    for (const event of [PROMPT, START, delta("Erased")]) await run.write(event);
    await expect.poll(world.story).toBe("running: > Secret | Erased (streaming)");
    await expect.poll(() => listed(world)).toEqual(["s"]);
    erase(world);
    await run.write(delta(" late"));
    await expect.poll(() => run.signal.aborted).toBe(true);
    expect(await run.outcome).toBe("aborted");
    await expectNoTrace(world);
  });

  test("an erasure aborts a run's lanes, and one that begins after it leaves no trace either", async () => {
    const world = await startListedWorld();
    const run = await openRun(world.producer(way), "s", { request: [PROMPT] });
    const early = openStream(delta("Erased"));
    const piped = run.pipe(early.stream, { name: "a" });
    await expect.poll(world.story).toBe("running: > Secret | a: Erased (streaming)");
    erase(world);
    early.source.enqueue(delta(" late"));
    await Promise.all([piped, run.pipe([delta("Later")])]);
    expect([await run.outcome, early.isCancelled]).toEqual(["aborted", true]);
    await expectNoTrace(world);
  });

  test("an agent that finishes before it hears of an erasure gives `aborted` too", async () => {
    const world = await startListedWorld();
    const outcome = await world.producer(way).run("s", () => (erase(world), [delta("Late")]), { request: [PROMPT] });
    expect(outcome).toBe("aborted");
    await expectNoTrace(world);
  });
});

describe.each(["node-redis", "gateway"] as const)("through %s, after a lost reply and an erasure", (way) => {
  test("a run's claim and prompt are not sent again", async () => {
    const world = await startListedWorld();
    const producer = await losingFirstReply(world, way);
    expect(await producer.run("s", () => expect.unreachable(), { request: [PROMPT] })).toBe("aborted");
    await expectNoTrace(world);
  });

  test("what `append` was given is not sent again", async () => {
    const world = await startListedWorld();
    await (await losingFirstReply(world, way)).append("s", PROMPT);
    await expectNoTrace(world);
  });
});

test("a new log of the same length does not hide an erasure, and the erased run writes no ending to it", async () => {
  const world = await startWorld();
  const run = await openRun(world.producer("node-redis", { heartbeatMs: Infinity }));
  await untilChecked(world.redis);
  expect(callsOf(world.redis, "get")).toBe(0);
  erase(world);
  const prompt = { type: "user/message", data: { content: "New" } };
  world.redis.append("s", prompt);
  await expect.poll(() => run.signal.aborted).toBe(true);
  expect([await run.outcome, await world.logged()]).toEqual(["aborted", [prompt]]);
});

test("to a Redis user that may not read the record, an erasure is a loss", async () => {
  const world = await startWorld();
  world.redis.cli("ACL", "SETUSER", "worker", "on", ">password", "~agent:*", "+@all");
  const redis = await createClient({ url: world.redis.url, username: "worker", password: "password" }).connect();
  onTestFinished(() => redis.destroy());
  const run = createProducer({ redis }).run("s", () => erase(world));
  await expect(run).rejects.toEqual(new WriteError("The log has lost entries that it had acknowledged."));
});
