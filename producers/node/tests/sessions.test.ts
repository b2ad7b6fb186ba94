// Copying, purging and erasing a session, and going on afterwards.
import { execFileSync } from "node:child_process";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { describe, expect, onTestFinished, test } from "vitest";
import type { NodeData } from "../../../clients/typescript/src/index.js";
import { listen } from "../../../clients/typescript/tests/support/ports.js";
import { mintToken } from "../../../clients/typescript/tests/support/processes.js";
import { createProducer, type Producer, WriteError } from "../src/index.js";
import { delta, openRun, START, startWorld, untilChecked, WAYS, type World } from "./support.js";

const prompt = (id: string, content = id): object => ({ type: "user/message", data: { id, content } });

/** The prompt and its answer both have their text as their id. */
function exchange(foldgate: Producer, session: string, asked: string, said: string, key?: string): Promise<unknown> {
  const answer = [{ ...START, messageId: said }, delta(said), { type: "finish" }];
  return foldgate.run(session, answer, { request: [prompt(asked)], key });
}

async function idsOf(foldgate: Producer, session: string): Promise<string[]> {
  return (await foldgate.history<{ id: string }>(session, "ai-sdk")).messages.map(({ id }) => id);
}

/** It blocks this process, so a worker here hears of the stop only after the purge. */
function stopAndPurge({ redis, gateway }: World): void {
  redis.append("s", { type: "run/end", data: { reason: "aborted" } });
  execFileSync("curl", ["--silent", "--fail", "--noproxy", "*", "-X", "POST", `${gateway.url}/v1/sessions/s/purge`]);
}

describe.each(WAYS)("through %s", (way) => {
  async function start(): Promise<[World, Producer]> {
    const world = await startWorld();
    return [world, world.producer(way, { url: world.gateway.url, mergeMs: 600_000 })];
  }

  test("a copy has what a run still holds, or ends at a message, and goes on by itself", async () => {
    const [world, foldgate] = await start();
    await exchange(foldgate, "s", "Hi", "Hello");
    const run = await openRun(foldgate, "s", { request: [prompt("And?")] });
    for (const event of [START, delta("Held"), delta(" back")]) await run.write(event);
    await foldgate.copy("s", { to: "all" });
    await foldgate.copy("s", { to: "fork", through: "Hello" });
    run.finish();
    expect(await run.outcome).toBe("completed");
    expect(await world.story("all")).toMatch(/> And\? \| Held back \(interrupted\) \| \[interrupted\]$/);

    expect(await exchange(foldgate, "fork", "Or?", "Other")).toBe("completed");
    expect(await world.story("fork")).toBe("idle: > Hi | Hello | [completed] | > Or? | Other | [completed]");
    await exchange(foldgate, "fork", "Hi", "Anew");
    expect(await idsOf(foldgate, "fork")).toEqual(["Hi", "Anew"]);
    expect((await idsOf(foldgate, "s")).slice(0, 3)).toEqual(["Hi", "Hello", "And?"]);
  });

  test("a purge takes a deleted message's bytes, and leaves versions, keys and a log that goes on", async () => {
    const [world, foldgate] = await start();
    await exchange(foldgate, "s", "Hi", "Hello");
    await exchange(foldgate, "s", "Hi", "Again", "once");
    await foldgate.append("s", prompt("u2", "Secret"));
    const deleted = foldgate.append("s", { type: "chat/delete", data: { id: "u2" } });
    await Promise.all([deleted, foldgate.purge("s")]);
    expect(JSON.stringify(await world.logged())).not.toContain("Secret");

    expect(await foldgate.run("s", () => expect.unreachable(), { key: "once" })).toBe("duplicate");
    const { data } = (await world.gateway.view("s")).find(({ kind }) => kind === "user")!;
    await foldgate.switchTo("s", (data as NodeData["user"]).versions!.answer!.ids[0]!);
    expect(await exchange(foldgate, "s", "And?", "More", "twice")).toBe("completed");
    expect(await idsOf(foldgate, "s")).toEqual(["Hi", "Hello", "And?", "More"]);
  });

  test("a purge is refused during a run, and after a stop, the worker aborts and has lost nothing", async () => {
    const [world, foldgate] = await start();
    const run = await openRun(foldgate, "s", { request: [prompt("Hi")] });
    for (const event of [START, delta("Half")]) await run.write(event);
    await expect(foldgate.purge("s")).rejects.toMatchObject({ name: "WriteError", status: 409 });
    if (way !== "gateway") await untilChecked(world.redis);
    stopAndPurge(world);
    await run.write(delta(" late"));
    expect(await run.outcome).toBe("aborted");
    expect(await world.story()).toBe("idle: > Hi | Half (interrupted) | [aborted]");
  });

  test("a keyed run that has logged only its claim hears of a stop that was purged", async () => {
    const [world, foldgate] = await start();
    const run = await openRun(foldgate, "s", { key: "once" });
    stopAndPurge(world);
    expect(await run.outcome).toBe("aborted");
  });

  test("an erasure takes a run that was begun just before it", async () => {
    const [world, foldgate] = await start();
    const run = foldgate.run("s", () => new Promise(() => {}), { request: [prompt("Secret")], key: "once" });
    await foldgate.erase("s");
    expect([await run, await world.gateway.view("s")]).toEqual(["aborted", []]);
  });
});

test("each call sends a token for its sessions, and is told at once what it lacks or got wrong", async () => {
  const env = { FOLDGATE_AUTH_SECRET: "a secret that is only for this test", FOLDGATE_MAX_REQUEST_EVENTS: "15" };
  const { producer, gateway } = await startWorld([], env);
  const token = (session: string, to = session): string =>
    mintToken(["--session", session, "--session", to, "--publish"], env);
  const foldgate = producer("node-redis", { url: gateway.url, token });
  const refusal = (call: Promise<void>): Promise<unknown> =>
    call.catch((error: WriteError) => `${error.status} ${error.message}`);
  await foldgate.append("s", prompt("Hi"));
  await foldgate.copy("s", { to: "t" });
  expect(await refusal(foldgate.copy("s", { to: "t" }))).toBe(
    "409 Cannot copy s to t: the gateway answered 409: the session t exists already",
  );
  expect(await refusal(foldgate.copy("s", { to: "u", through: "nothing" }))).toMatch(/^404 .*no message/);
  await foldgate.append("s", ...[..."abcdefghijklmnop"].map((id) => prompt(id)));
  expect(await refusal(foldgate.copy("s", { to: "u" }))).toMatch(/^422 .*`max-request-events`/);
  expect(await refusal(foldgate.purge("s"))).toMatch(/^403 Cannot purge s: .*`erase`/);
  expect(await refusal(foldgate.erase("s"))).toMatch(/^403 Cannot erase s: /);

  await expect(foldgate.copy("s", "t" as never)).rejects.toThrow("`{ to }`");
  await expect(foldgate.copy("s", { to: "u", through: "" })).rejects.toThrow("`through` must");
  for (const call of [foldgate.purge, foldgate.erase, (to: string) => foldgate.copy("s", { to })]) {
    await expect(call("s?prefix=a:")).rejects.toThrow("A session id");
  }
  await expect(producer("node-redis").erase("s")).rejects.toThrow("`erase` needs a gateway");
});

test("after a lost reply, a purge and an erasure are repeated, and a copy says that it may have been made", async () => {
  const world = await startWorld();
  let requests = 0;
  const relay = createServer((request, response) => {
    void text(request).then(async (body) => {
      const { method, url } = request;
      const headers = { "content-type": "application/json" };
      const answer = await fetch(world.gateway.url + url!, { method, headers, body });
      if (++requests % 2) response.destroy();
      else response.writeHead(answer.status).end(await answer.text());
    });
  });
  onTestFinished(() => relay.close().closeAllConnections());
  const foldgate = createProducer({ url: await listen(relay) });
  await exchange(world.producer(), "s", "Hi", "Hello");
  await expect(foldgate.copy("s", { to: "t" })).rejects.toThrow(/exists already; an earlier try .* may have made it/);
  await foldgate.purge("s");
  for (const session of ["s", "t"]) expect(await world.story(session)).toBe("idle: > Hi | Hello | [completed]");
  await foldgate.erase("s");
  expect([requests, await world.gateway.view("s")]).toEqual([6, []]);
});

test("an erasure goes ahead when this producer's own write can't", async () => {
  const world = await startWorld();
  const foldgate = world.producer("node-redis", { url: world.gateway.url, retryMs: 100 });
  await foldgate.append("s", prompt("Secret"));
  world.redis.cli("CONFIG", "SET", "maxmemory", "1");
  const unwritten = foldgate.append("s", prompt("More")).catch((error: unknown) => error);
  await foldgate.erase("s");
  expect([await unwritten, await world.logged()]).toEqual([expect.any(WriteError), []]);
});
