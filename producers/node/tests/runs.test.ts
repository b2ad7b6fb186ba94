// How a run is written and ended, by each way of reaching the log.
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { listen } from "../../../clients/typescript/tests/support/ports.js";
import { mintToken, startGateway, startRedis } from "../../../clients/typescript/tests/support/servers.js";
import { aiSdkRequest, createProducer, WriteError } from "../src/index.js";
import { delta, openRun, START, startWorld, temporaryDirectory, untilChecked, WAYS } from "./support.js";

describe.each(WAYS)("through %s", (way) => {
  test("a run needs nothing of the log before it, and shares it with a title", async () => {
    const { producer, redis, story } = await startWorld();
    redis.append("s", { type: "user/message", data: { content: "Unnumbered" } });
    const run = await openRun(producer(way));
    await run.write(delta("Do "));
    await producer(way).append("s", { type: "session/title", data: { title: "Files" } });
    for (const text of ["NOT ", "delete"]) await run.write(delta(text));
    run.finish();
    expect(await run.outcome).toBe("completed");
    expect(await story()).toBe("idle: > Unnumbered | Do NOT delete | [completed]");
    expect(redis.cli("TTL", "agent:s:events")).toBe("-1");
    await expect(run.write(delta("late"))).rejects.toThrow("The run has ended");
  });

  test("a stop aborts the run, whose late events don't touch the next", async () => {
    const { producer, story } = await startWorld();
    const [old, other] = [await openRun(producer(way)), producer()];
    for (const event of [START, delta("Old")]) await old.write(event);
    await expect.poll(story).toBe("running: Old (streaming)");
    await other.stop("s");
    await old.write(delta(" late"));
    const next = await openRun(other);
    for (const event of [START, delta("New")]) await next.write(event);
    expect([await old.outcome, old.signal.aborted]).toEqual(["aborted", true]);
    next.finish();
    expect(await next.outcome).toBe("completed");
    expect(await story()).toBe("idle: Old (interrupted) | [aborted] | New | [completed]");
  });

  test("a stop that waits returns after the worker's ending", async () => {
    const { producer, logged } = await startWorld();
    const run = await openRun(producer());
    await producer(way).stop("s", { wait: true });
    expect((await logged()).at(-1)).toEqual({ type: "run/end", data: { own: true, reason: "aborted" } });
    expect(await run.outcome).toBe("aborted");
  });

  test("a run that was stopped before its first event can't replace the next", async () => {
    const { producer, story } = await startWorld();
    const [old, other] = [await openRun(producer(way)), producer()];
    await other.stop("s");
    const next = await openRun(other);
    await next.write(START);
    await old.write(START);
    expect(await old.outcome).toBe("aborted");
    await next.write(delta("New"));
    next.finish();
    await next.outcome;
    expect(await story()).toBe("idle: [aborted] | New | [completed]");
  });

  test("a new run aborts the one that is going, and cancels its stream", async () => {
    const { producer, story } = await startWorld();
    const cancel = vi.fn();
    const old = producer(way).run("s", new ReadableStream<object>({ start: (to) => to.enqueue(delta("Old")), cancel }));
    await expect.poll(story).toBe("running: Old (streaming)");
    expect([await producer().run("s", [delta("New")]), await old]).toEqual(["completed", "aborted"]);
    expect(await story()).toBe("idle: Old (interrupted) | [interrupted] | New | [completed]");
    expect(cancel).toHaveBeenCalled();
  });

  test("what a call has given up on is not sent once Redis is back", async () => {
    const { producer, redis, logged } = await startWorld();
    await producer(way).append("other", START);
    await redis.kill();
    await expect
      .poll(() =>
        producer(way, { retryMs: 0 })
          .append("other", START)
          .then(() => "", String),
      )
      .toMatch(/not connected|503/);
    await expect(producer(way, { retryMs: 100 }).stop("s")).rejects.toThrow(WriteError);
    await startRedis([], redis.port);
    await producer(way).append("s", START);
    expect(await logged()).toEqual([START]);
  });

  test("Redis restarts mid-run, and every token shows once", async () => {
    const durable = ["--dir", temporaryDirectory(), "--appendonly", "yes", "--appendfsync", "always"];
    const { producer, redis, story } = await startWorld(durable);
    const outcome = await producer(way, { mergeMs: 0 }).run("s", async function* () {
      for (let token = 0; token < 60; token++) {
        if (token === 20) await redis.kill();
        if (token === 40) await startRedis(durable, redis.port);
        yield delta(`${token % 10}`);
      }
    });
    expect(outcome).toBe("completed");
    await expect.poll(story).toBe(`idle: ${"0123456789".repeat(6)} | [completed]`);
  });

  test("Redis comes back empty, and both the caller and the viewers are told", async () => {
    const { producer, redis, story } = await startWorld();
    const run = await openRun(producer(way));
    await run.write(delta("Lost"));
    await expect.poll(story).toContain("Lost");
    await redis.kill();
    await startRedis([], redis.port);
    await run.write(delta("Kept"));
    run.finish();
    expect(await run.outcome).toEqual(new WriteError("The log has lost entries that it had acknowledged."));
    await expect.poll(story).toBe("idle: ! gap | Kept | [completed]");
  });

  test("a compaction replaces the messages that it names by their own `seq`", async () => {
    const { producer, gateway, story } = await startWorld();
    const says = (seq: number, role: string, content: string) => ({ type: `${role}/message`, seq, data: { content } });
    await producer(way).run("s", [says(41, "assistant", "One")], { request: [says(40, "user", "First")] });
    await producer(way).run("s", [says(51, "assistant", "Two")], { request: [says(50, "user", "Second")] });
    await producer(way).append("s", {
      type: "user/message",
      seq: 60,
      surfaceOp: { op: "replace", start: 40, end: 41 },
      data: { content: "Summary", source: { kind: "compact-checkpoint" } },
    });
    const view = await fetch(`${gateway.url}/v1/sessions/s/view?targets=model`);
    const { nodes } = (await view.json()) as { nodes: { data: { content: { text: string }[] } }[] };
    expect(nodes.map(({ data }) => data.content[0]?.text)).toEqual(["Summary", "Second", "Two"]);
    expect(await story()).toBe("idle: > First | One | [completed] | > Second | Two | [completed] | compaction");
  });

  test("a key that is no stream is refused before the agent begins", async () => {
    const { producer, redis } = await startWorld();
    redis.cli("SET", "agent:s:events", "text");
    const run = producer(way, { retryMs: Infinity }).run("s", () => expect.unreachable());
    await expect(run).rejects.toThrow(/Cannot write to the log: .*(WRONGTYPE|other than a stream)/);
  });
});

test("a trim that removes as many entries as others add does not hide a stop", async () => {
  const { producer, redis } = await startWorld();
  redis.append("s", { type: "user/message", data: { content: "Old" } });
  const run = await openRun(producer());
  await run.write(START);
  await untilChecked(redis);
  const stop = JSON.stringify({ type: "run/end", data: { reason: "aborted" } });
  redis.cli("XADD", "agent:s:events", "MAXLEN", "3", "*", "event", stop);
  await run.write(delta("Goes on"));
  await expect.poll(() => run.signal.aborted).toBe(true);
  expect(await run.outcome).toBe("aborted");
});

test("a first entry whose reply is lost is not logged again, and a stop after it is heard", async () => {
  const { producer, gateway, logged } = await startWorld();
  const lossy = createServer((request, response) => {
    void (async () => {
      const { method, url } = request;
      const body = method === "POST" ? await text(request) : undefined;
      const answer = await fetch(gateway.url + url!, { method, body, headers: { "content-type": "application/json" } });
      if (!body?.includes("run/claim"))
        return response
          .writeHead(200, { "foldgate-last-entry": answer.headers.get("foldgate-last-entry") ?? "" })
          .end(await answer.text());
      await producer().stop("s");
      response.destroy();
    })();
  });
  const address = await listen(lossy);
  onTestFinished(() => void lossy.close());
  const run = createProducer({ url: address }).run("s", () => expect.unreachable());
  expect(await run).toBe("aborted");
  expect((await logged()).map(({ type }) => type)).toEqual(["run/claim", "run/end", "run/end"]);
});

test("a full buffer holds the agent back, and an outage past `retryMs` aborts it", async () => {
  const { producer, redis } = await startWorld();
  let [pulled, signal] = [0, AbortSignal.any([])];
  const run = producer("node-redis", { maxBufferBytes: 10_000, retryMs: 200 }).run("s", function* (run) {
    signal = run.signal;
    redis.cli("CONFIG", "SET", "maxmemory", "1");
    for (; ; pulled++) yield { type: "data-big", data: "x".repeat(1000) };
  });
  await expect(run).rejects.toThrow(/Cannot write to the log: OOM/);
  expect([pulled <= 10, signal.aborted]).toEqual([true, true]);
});

test("an agent that doesn't await its writes fails once the buffer is full", async () => {
  const { producer } = await startWorld();
  const run = producer("node-redis", { maxBufferBytes: 0 }).run("s", ({ write }) => {
    for (let nth = 0; nth < 2000; nth++) void write({ type: "heartbeat" });
  });
  await expect(run).rejects.toThrow("doesn't await its writes");
});

test("an event that can't be logged fails the run, and names the cause", async () => {
  const { producer, story } = await startWorld();
  const cases: [unknown, RegExp][] = [
    ["text", /must be an object/],
    [new Uint8Array(1), /must be an object/],
    [new AbortController(), /must be an object/],
    [delta("x".repeat(2000)), /`maxEventBytes` of 1000/],
    [{ type: "user/message", data: 5 }, /answered 400.*malformed/],
  ];
  for (const [nth, [event, cause]] of cases.entries()) {
    await expect(producer("gateway", { maxEventBytes: 1000 }).run(`${nth}`, [event as object])).rejects.toThrow(cause);
    await expect.poll(() => story(`${nth}`)).toMatch(/^failed: (! gap \| )?! The run failed. \| \[error\]$/);
  }
  await expect(producer().run("s", () => ({}) as never)).rejects.toThrow("must give a stream of events");
});

test("the first token goes at once, and a quiet run has heartbeats", async () => {
  const { producer, logged, story } = await startWorld();
  const run = await openRun(producer("node-redis", { mergeMs: 600_000 }));
  for (const text of ["First", " second"]) await run.write(delta(text));
  await expect.poll(story).toBe("running: First (streaming)");
  run.finish();
  await run.outcome;
  expect(await story()).toBe("idle: First second | [completed]");

  const beats = async () => (await logged("quiet")).filter(({ type }) => type === "heartbeat").length;
  await producer("node-redis", { heartbeatMs: 1 }).run("quiet", async () => {
    await expect.poll(beats).toBeGreaterThan(2);
  });
});

test("the caller's signal aborts a run, even one that has not begun", async () => {
  const { producer, story } = await startWorld();
  const request = aiSdkRequest({ messages: [{ id: "u1", role: "user", parts: [{ type: "text", text: "Hi" }] }] });
  const outcome = await producer().run("s", () => expect.unreachable(), { request, signal: AbortSignal.abort() });
  expect([outcome, await story()]).toEqual(["aborted", "idle: > Hi | [aborted]"]);
});

test("raw events are left out, but an interrupt keeps its id", async () => {
  const { producer, logged } = await startWorld();
  const interrupt = { type: "CUSTOM", name: "on_interrupt", value: "Sure?", rawEvent: { id: "i1" } };
  const raw = [
    { type: "RAW", event: {} },
    { type: "STEP_STARTED", rawEvent: {} },
  ];
  await producer().append("lean", ...raw, interrupt);
  await producer("node-redis", { rawEvents: true }).append("whole", ...raw);
  expect(await logged("lean")).toEqual([{ type: "STEP_STARTED" }, interrupt]);
  expect(await logged("whole")).toEqual(raw);
});

test("the key, the field and an expiry are as asked", async () => {
  const { producer, redis } = await startWorld();
  await producer("ioredis", { streamKey: "chat:{<session>}", eventField: "e", expireSeconds: 600 }).append("s", START);
  expect(redis.cli("XRANGE", "chat:{s}", "-", "+")).toMatch(/\nwriter\n[\w-]{11}\nindex\n0\ne\n{"type":"start"}$/);
  expect(Number(redis.cli("TTL", "chat:{s}"))).toBeGreaterThan(0);
  expect(() => producer("ioredis", { expireSeconds: 0 })).toThrow("`expireSeconds`");
  await expect(producer().append("a/b", START)).rejects.toThrow("A session id is");
});

test("a gateway is sent the token, and its refusal is not retried", async () => {
  const { url } = await startGateway({ env: { FOLDGATE_AUTH_SECRET: "s".repeat(32) } });
  const stop = (token?: () => string) => createProducer({ url, token, retryMs: Infinity }).stop("s");
  await expect(stop()).rejects.toThrow(/answered 401/);
  const env = { FOLDGATE_AUTH_SECRET: "s".repeat(32) };
  await stop(() => mintToken(["--session", "s", "--publish"], env));
});
