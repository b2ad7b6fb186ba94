// Streams that are logged at the same time, within one run.
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { startRedis } from "../../../clients/typescript/tests/support/servers.js";
import { WriteError } from "../src/index.js";
import { delta, openRun, openStream, startWorld, temporaryDirectory, WAYS } from "./support.js";

const ABORTED = { type: "run/end", data: { own: true, reason: "aborted" } };

describe.each(WAYS)("through %s", (way) => {
  test("lanes keep their own rows, merge their own deltas, and the run waits for those left going", async () => {
    const { producer, logged, story } = await startWorld();
    const run = await openRun(producer(way, { mergeMs: 600_000 }));
    const [a, b] = [openStream(delta("A")), openStream(delta("B"))];
    void run.pipe(a.stream, { name: "a" });
    await expect.poll(story).toBe("running: a: A (streaming)");
    const piped = run.pipe(b.stream, { name: "b" });
    await expect.poll(story).toBe("running: a: A (streaming) | b: B (streaming)");
    for (const text of "123") for (const { source } of [a, b]) source.enqueue(delta(text));
    run.finish();
    b.source.close();
    await piped;
    expect(await story()).toBe("running: a: A (streaming) | b: B123");
    a.source.close();
    expect(await run.outcome).toBe("completed");
    expect(await story()).toBe("idle: a: A123 | b: B123 | [completed]");
    expect((await logged()).flatMap(({ delta }) => delta ?? [])).toEqual(["A", "B", "123", "123"]);
    await expect(run.pipe([])).rejects.toThrow("The run has ended");
  });

  test("a stop aborts every lane, and their endings come before the run's", async () => {
    const { producer, logged, redis, story } = await startWorld();
    const [a, b] = [openStream(delta("A")), openStream(delta("B"))];
    let writer = "";
    const outcome = producer(way).run("s", (run) => {
      writer = run.writer;
      return Promise.all([run.pipe(a.stream), run.pipe(b.stream)]);
    });
    await expect.poll(story).toMatch(/streaming.*streaming/);
    await producer().stop("s");
    expect([await outcome, a.isCancelled, b.isCancelled]).toEqual(["aborted", true, true]);
    expect((await logged()).slice(-3)).toEqual([ABORTED, ABORTED, ABORTED]);
    expect(redis.cli("XREVRANGE", "agent:s:events", "+", "-", "COUNT", "1")).toContain(writer);
    expect(await story()).toMatch(/^idle: \S+ [AB] \(interrupted\) \| \S+ [AB] \(interrupted\) \| \[aborted\]$/);
  });

  test("a stop for a lane's writer ends only that lane", async () => {
    const { producer, gateway, story } = await startWorld();
    const [run, lane] = [await openRun(producer(way)), openStream(delta("A"))];
    const piped = run.pipe(lane.stream);
    await expect.poll(story).toContain("A (streaming)");
    const row = (await gateway.view("s")).find(({ kind }) => kind === "assistant");
    const writer = (row?.location as { lane?: string }).lane;
    await producer().stop("s", { writer });
    await piped;
    run.finish();
    expect([await run.outcome, lane.isCancelled]).toEqual(["completed", true]);
    expect(await story()).toBe(`idle: ${writer}: A (interrupted) | [completed]`);
  });

  test("the run throws at its end if entries of a lane alone were lost", async () => {
    const { producer, redis } = await startWorld();
    const run = producer(way).run("s", ({ pipe }) =>
      pipe(
        (function* () {
          const [claim] = redis.cli("XREVRANGE", "agent:s:events", "+", "-", "COUNT", "1").split("\n");
          redis.cli("XDEL", "agent:s:events", claim!);
          yield delta("Kept");
        })(),
      ),
    );
    await expect(run).rejects.toEqual(new WriteError("The log has lost entries that it had acknowledged."));
  });
});

test("a lane whose stream throws shows an error and rejects, and the run goes on if its agent does", async () => {
  const { producer, story } = await startWorld();
  const [error, lane] = [new Error("secret"), openStream(delta("Half"))];
  const run = await openRun(producer("node-redis", { describeError: () => "Try again." }));
  const piped = run.pipe(lane.stream, { name: "a" });
  await expect.poll(story).toContain("Half");
  lane.source.error(error);
  await expect(piped).rejects.toBe(error);
  // Nobody awaits this one, and it is no unhandled rejection.
  void run.pipe(["no event" as never], { name: "b" });
  run.finish();
  expect(await run.outcome).toBe("completed");
  expect(await story()).toBe("idle: a: Half (interrupted) | a: ! Try again. | b: ! Try again. | [completed]");
});

test("an agent that throws takes its lanes with it", async () => {
  const { producer, story } = await startWorld();
  const [error, lane] = [new Error("secret"), openStream(delta("Half"))];
  const run = producer().run("s", async ({ pipe }) => {
    void pipe(lane.stream, { name: "a" });
    await expect.poll(story).toContain("Half");
    throw error;
  });
  await expect(run).rejects.toBe(error);
  expect([await story(), lane.isCancelled]).toEqual([
    "failed: a: Half (interrupted) | ! The run failed. | [error]",
    true,
  ]);
});

test("what the agent writes before and after a lane is logged before and after it", async () => {
  const { producer, logged } = await startWorld();
  await producer("node-redis", { mergeMs: 600_000 }).run("s", async ({ write, pipe }) => {
    for (const text of ["1", "2"]) await write(delta(text));
    await pipe([delta("3")]);
    return [delta("4")];
  });
  expect((await logged()).flatMap(({ delta }) => delta ?? [])).toEqual(["1", "2", "3", "4"]);
});

test("a lane that can't be written fails the run, even if the agent swallows that", async () => {
  const { producer } = await startWorld();
  const run = producer("gateway").run("s", ({ pipe }) => pipe([{ type: "user/message", data: 5 }]).catch(() => {}));
  await expect(run).rejects.toThrow(/Cannot write to the log: .*answered 400/);
});

test("a run and its lanes share one buffer, and an outage gives one error", async () => {
  const { producer, redis, logged } = await startWorld();
  let [pulled, begun] = [0, 0];
  let open!: () => void;
  const gate = new Promise<void>((resolve) => (open = resolve));
  async function* flood() {
    begun++;
    await gate;
    for (; ; pulled++) yield { type: "data-big", data: "x".repeat(1000) };
  }
  const run = producer("node-redis", { maxBufferBytes: 10_000, retryMs: 200 })
    .run("s", ({ pipe }) => Promise.all([pipe(flood()), pipe(flood()), pipe(flood())]))
    .catch((error: unknown) => error);
  await expect.poll(() => begun).toBe(3);
  expect(await logged()).toHaveLength(4);
  redis.cli("CONFIG", "SET", "maxmemory", "1");
  open();
  expect(await run).toBeInstanceOf(WriteError);
  expect(pulled).toBeLessThanOrEqual(13);
});

test("Redis restarts under two lanes, and every token shows once", async () => {
  const durable = ["--dir", temporaryDirectory(), "--appendonly", "yes", "--appendfsync", "always"];
  const { producer, redis, story } = await startWorld(durable);
  const [run, a, b] = [
    await openRun(producer("node-redis", { mergeMs: 0 })),
    openStream(delta("A")),
    openStream(delta("B")),
  ];
  void run.pipe(a.stream, { name: "a" });
  await expect.poll(story).toContain("A");
  await redis.kill();
  void run.pipe(b.stream, { name: "b" });
  for (const { source } of [a, b]) {
    for (const text of "123") source.enqueue(delta(text));
    source.close();
  }
  run.finish();
  await startRedis(durable, redis.port);
  expect(await run.outcome).toBe("completed");
  await expect.poll(story).toBe("idle: a: A123 | b: B123 | [completed]");
});

test("lanes on Redis share their reads of the log", async () => {
  const { producer, gateway, redis } = await startWorld();
  await gateway.kill();
  async function* tokens() {
    for (let nth = 0; nth < 50; nth++) yield await sleep(20, delta("x"));
  }
  await producer().run("s", ({ pipe }) => Promise.all(Array.from({ length: 40 }, () => pipe(tokens()))));
  // If each lane read for itself, Redis would send dozens of times what it was sent.
  const bytes = (way: string) => Number(new RegExp(`total_net_${way}_bytes:(\\d+)`).exec(redis.cli("INFO"))?.[1]);
  expect(bytes("output") / bytes("input")).toBeLessThan(20);
});

test("a wrong stream or name is refused before the lane writes anything", async () => {
  const { producer, logged } = await startWorld();
  const run = await openRun(producer());
  await expect(run.pipe(Promise.resolve([]) as never)).rejects.toThrow("needs a stream of events");
  await expect(run.pipe([], { name: "" })).rejects.toThrow("`name` must");
  await expect(run.pipe([], "a" as never)).rejects.toThrow("{ name }");
  run.finish();
  expect([await run.outcome, (await logged()).length]).toEqual(["completed", 2]);
});
