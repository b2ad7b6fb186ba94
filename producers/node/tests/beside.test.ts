// Runs that go on beside each other, and prompts that wait for their turn.
import { describe, expect, test } from "vitest";
import { agUiRequest } from "../src/index.js";
import { delta, openRun, startWorld, WAYS } from "./support.js";

const asking = (content: string, id = "u1"): object[] => agUiRequest({ messages: [{ id, role: "user", content }] });

describe.each(WAYS)("through %s", (way) => {
  test("a stop for one writer waits for its ending, while the other run goes on writing", async () => {
    const { producer, logged, story } = await startWorld();
    const first = await openRun(producer(way), "s", { request: asking("Hi"), name: "a" });
    await first.write(delta("One"));
    await expect.poll(story).toBe("running: > Hi | a: One (streaming)");
    const options = { request: asking("Hi"), beside: true, name: "b" };
    const second = await openRun(producer(way, { heartbeatMs: 1 }), "s", options);
    await second.write(delta("Two"));
    await expect.poll(story).toBe("running: > Hi | a: One (streaming) | b: Two (streaming)");

    await producer(way).stop("s", { writer: first.writer, wait: true });
    expect(await logged()).toContainEqual({ type: "run/end", data: { own: true, reason: "aborted" } });
    second.finish();
    expect([await first.outcome, await second.outcome]).toEqual(["aborted", "completed"]);
    expect(await story()).toBe("idle: > Hi | a: One (interrupted) | b: Two | a: [aborted] | b: [completed]");
  });

  test.each(["a stop", "a new run"])("%s aborts all the runs", async (cause) => {
    const { producer, story } = await startWorld();
    const open = () => openRun(producer(way), "s", { beside: true });
    const runs = [await open(), await open()];
    await (cause === "a stop" ? producer().stop("s") : producer().run("s", []));
    expect(await Promise.all(runs.map(({ outcome }) => outcome))).toEqual(["aborted", "aborted"]);
    expect(await story()).toMatch(/^idle/);
  });
});

test("a stop that waits for a writer lasts as long as that writer writes", async () => {
  const { producer, redis, logged } = await startWorld();
  let index = 0;
  const beat = () => redis.cli("XADD", "agent:s:events", "*", "writer", "deaf", "index", `${index++}`, "event", "{}");
  beat();
  const timer = setInterval(beat, 200);
  const stops = WAYS.map((way) =>
    producer(way)
      .stop("s", { writer: "deaf", wait: true })
      .then(() => index),
  );
  await expect.poll(() => index).toBeGreaterThan(12);
  clearInterval(timer);
  expect(await Promise.all(stops)).toEqual(WAYS.map(() => index));
  expect(await logged()).toContainEqual({ type: "run/end", data: { reason: "aborted", writer: "deaf" } });
});

test("a run beside others keeps any other rewind, and its changed prompt is an edit", async () => {
  const { producer, logged, story } = await startWorld();
  const rewind = { type: "chat/rewind", data: { from: "u0" } };
  await producer().run("s", [delta("Old")], { request: asking("Hi") });
  await producer().run("s", [delta("New")], { request: [rewind, ...asking("Bye")], beside: true });
  expect((await logged()).filter(({ type }) => type === "chat/rewind").slice(1)).toEqual([rewind]);
  expect(await story()).toBe("idle: > Bye | New | [completed]");
});

test("a queued prompt shows until a run takes it, and stops nobody", async () => {
  const { producer, gateway } = await startWorld();
  const composer = async () => (await gateway.view("s")).find(({ kind }) => kind === "composer")?.data;
  const run = await openRun(producer(), "s", { request: asking("Hi") });
  await producer().append("s", { type: "prompt/queued", data: { id: "u2", content: "Next" } });
  expect(await composer()).toMatchObject({ queued: [{ id: "u2", text: "Next" }] });
  run.finish();
  expect(await run.outcome).toBe("completed");
  await producer().run("s", [], { request: asking("Next", "u2") });
  expect(await composer()).toMatchObject({ queued: [] });
});

test("a wrong option is named before anything is written", async () => {
  const { producer, logged } = await startWorld();
  const wrong = { beside: ["yes", null], name: ["", 5, "x".repeat(101), "\ud83e"], key: ["", 5, null] };
  for (const [option, values] of Object.entries(wrong)) {
    for (const value of values) {
      await expect(producer().run("s", [], { [option]: value })).rejects.toThrow(`\`${option}\` must`);
    }
  }
  for (const writer of ["", "a b", "x".repeat(65), null, 5]) {
    await expect(producer().stop("s", { writer: writer as string })).rejects.toThrow("`writer` must");
  }
  await expect(producer().stop("s", "w7" as never)).rejects.toThrow("{ writer }");
  expect(await logged()).toEqual([]);
  expect(await producer().run("s", [], { name: "🦀".repeat(100) })).toBe("completed");
});
