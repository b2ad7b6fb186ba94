// Of the runs with one key, only the first starts its agent.
import { fork } from "node:child_process";
import { join } from "node:path";
import { readUIMessageStream, streamText, type UIMessage } from "ai";
import { build } from "esbuild";
import { createClient } from "redis";
import { describe, expect, onTestFinished, test } from "vitest";
import { aiSdkRequest, createProducer, type RunOptions } from "../src/index.js";
import { approved, calls, modelOf, toolsOf, user } from "./model.js";
import { callsOf, delta, openRun, openStream, startWorld, temporaryDirectory, WAYS } from "./support.js";

const TITLE = { type: "session/title", data: { title: "Lost" } };

describe.each(WAYS)("through %s", (way) => {
  test("a loser logs only its claim, starts no agent, and stops nobody", async () => {
    const { producer, logged, story } = await startWorld();
    const winner = await openRun(producer(way), "s", { key: "k" });
    const other = await openRun(producer(way), "s", { beside: true });
    const unused = openStream(delta("Lost"));
    expect(await producer(way).run("s", () => expect.unreachable(), { key: "k", request: [TITLE] })).toBe("duplicate");
    expect(await producer(way).run("s", unused.stream, { key: "k" })).toBe("duplicate");
    await expect.poll(() => unused.isCancelled).toBe(true);
    expect((await logged()).map(({ type }) => type)).toEqual(Array(4).fill("run/claim"));

    // A lane begins with a check of the log, so each run has then seen the losers.
    await Promise.all([winner.pipe([delta("Won")], { name: "a" }), other.pipe([])]);
    for (const run of [winner, other]) run.finish();
    expect([await winner.outcome, await other.outcome]).toEqual(["completed", "completed"]);
    expect(await story()).toMatch(/^idle: a: Won \| \[completed\]/);
    expect(await producer(way).run("s", [], { key: "k" })).toBe("duplicate");
    expect(await producer(way).run("elsewhere", [], { key: "k" })).toBe("completed");
  });

  test("a winner with another key replaces the run", async () => {
    const { producer } = await startWorld();
    const old = await openRun(producer(way), "s", { key: "k" });
    expect([await producer().run("s", [], { key: "l" }), await old.outcome]).toEqual(["completed", "aborted"]);
  });
});

test("a request's key outlives copies of it, is not logged, and gives way to the caller's", async () => {
  const { producer, logged } = await startWorld();
  const part = { type: "tool-ask", toolCallId: "c1", state: "output-available", output: 1 };
  const request = aiSdkRequest({ messages: [{ id: "a1", role: "assistant", parts: [part] }] });
  const run = (options: RunOptions) => producer().run("s", [], options);
  expect(await run({ request })).toBe("completed");
  expect((await logged())[1]).toEqual({ type: "tool-output-available", toolCallId: "c1", output: 1 });
  expect(await run({ request: [TITLE, ...request] })).toBe("duplicate");
  expect(await run({ request: JSON.parse(JSON.stringify(request)) as object[] })).toBe("duplicate");
  expect(await run({ request, key: "again" })).toBe("completed");
});

test("on Redis, only a keyed claim looks back, by pages, and with the rights that any run needs", async () => {
  const world = await startWorld();
  await world.gateway.kill();
  const rights = "on >password ~agent:*:events +xadd +xlen +xrange +expire";
  world.redis.cli("ACL", "SETUSER", "worker", ...rights.split(" "));
  const redis = await createClient({ url: world.redis.url, username: "worker", password: "password" }).connect();
  onTestFinished(() => redis.destroy());
  const producer = createProducer({ redis });
  async function pagesOf(options: RunOptions, outcome: string): Promise<number> {
    const before = callsOf(world.redis, "xrange");
    expect(await producer.run("s", [], options)).toBe(outcome);
    return callsOf(world.redis, "xrange") - before;
  }
  world.redis.cli("-r", "3000", "XADD", "agent:s:events", "*", "event", '{"type":"heartbeat"}');
  expect(await pagesOf({}, "completed")).toBeLessThan(30);
  expect(await pagesOf({ key: "k" }, "completed")).toBeGreaterThan(30);
  expect(await pagesOf({ key: "k" }, "duplicate")).toBeGreaterThan(30);
});

test("a run that can't learn whether it has won starts no agent", async () => {
  const world = await startWorld();
  world.redis.cli("ACL", "SETUSER", "worker", "on", ">password", "~*", "+xadd", "+xlen");
  const redis = await createClient({ url: world.redis.url, username: "worker", password: "password" }).connect();
  onTestFinished(() => redis.destroy());
  const run = createProducer({ redis }).run("s", () => expect.unreachable(), { key: "k" });
  await expect(run).rejects.toThrow(/Cannot write to the log: .*NOPERM/);
});

test.each(["redis", "gateway"] as const)(
  "through %s, twenty processes answer one approval at once, and its tool runs once",
  async (way) => {
    const world = await startWorld();
    const prompt = user("u1", "Tidy");
    const [asking, copy] = streamText({ model: modelOf(calls("c1")), tools: toolsOf(() => ""), prompt: "Tidy" })
      .toUIMessageStream({ generateMessageId: () => "a1" })
      .tee();
    await world.producer().run("s", asking, { request: aiSdkRequest({ messages: [prompt] }) });
    let question!: UIMessage;
    for await (question of readUIMessageStream({ stream: copy }));

    // One bundle spares each process the compiler, and hundreds of files.
    const outfile = join(temporaryDirectory(), "answer.cjs");
    await build({ entryPoints: [join(import.meta.dirname, "answer.ts")], outfile, bundle: true, platform: "node" });
    const latest: unknown[] = [];
    const workers = Array.from({ length: 20 }, (_, nth) => {
      const worker = fork(outfile, [world[way].url, JSON.stringify([prompt, approved(question)])], { execArgv: [] });
      onTestFinished(() => void worker.kill());
      return worker.on("message", (news) => (latest[nth] = news));
    });
    const until = (...news: string[]) => expect.poll(() => latest.toSorted(), { timeout: 90_000 }).toEqual(news);
    const losers = Array<string>(19).fill("duplicate");

    await until(...Array<string>(20).fill("ready"));
    for (const worker of workers) worker.send("begin");
    await until(...losers, "removed");
    workers[latest.indexOf("removed")]!.send("go on");
    await until("completed", ...losers);
    expect(await world.story()).toBe("idle: > Tidy | remove completed | ? approved | [blocked] | Done | [completed]");
    expect((await world.logged()).filter(({ type }) => type === "approval/decided")).toHaveLength(1);
  },
  300_000,
);
