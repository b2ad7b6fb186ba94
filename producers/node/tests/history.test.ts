// Reading a history back: what it waits for, what the request helpers put in it, and how it fails.
import { createServer } from "node:http";
import type { UIMessage } from "ai";
import { describe, expect, onTestFinished, test } from "vitest";
import { listen } from "../../../clients/typescript/tests/support/ports.js";
import { mintToken, startGateway } from "../../../clients/typescript/tests/support/servers.js";
import { agUiRequest, aiSdkRequest, createProducer, type Producer, WriteError } from "../src/index.js";
import { user } from "./model.js";
import { delta, openRun, START, startWorld, WAYS } from "./support.js";

const OPEN = { FOLDGATE_NO_AUTH_ALL_ROUTES: "true" };
/** Longer than a test, so only a flush can send a delta that is held. */
const mergeMs = 600_000;
const asking = (text: string): object[] => aiSdkRequest({ messages: [user("u1", text)] });

async function textsOf(producer: Producer): Promise<string[]> {
  const { messages } = await producer.history<UIMessage>("s", "ai-sdk");
  return messages.flatMap(({ parts }) => parts.flatMap((part) => (part.type === "text" ? part.text : [])));
}

describe.each(WAYS)("through %s", (way) => {
  async function start() {
    const world = await startWorld([], OPEN);
    return { ...world, foldgate: world.producer(way, { url: world.gateway.url, mergeMs }) };
  }

  test("an agent reads its own last words, and its lanes', while they are still held for merging", async () => {
    const { foldgate } = await start();
    expect(await foldgate.history("s", "anthropic")).toEqual({ position: 0, messages: [] });
    const read: string[][] = [];
    async function* lane() {
      yield* [START, delta("In "), delta("a "), delta("lane")];
      read.push(await textsOf(foldgate));
    }
    await foldgate.run(
      "s",
      async ({ write, pipe }) => {
        for (const event of [START, delta("One "), delta("two "), delta("three")]) void write(event);
        read.push(await textsOf(foldgate));
        await pipe(lane());
      },
      { request: asking("Count") },
    );
    expect(read).toEqual([
      ["Count", "One two three"],
      ["Count", "One two three", "In a lane"],
    ]);
  });

  test("it waits for an append and for a keyed run's request that nobody awaited", async () => {
    const { foldgate } = await start();
    const appending = foldgate.append("s", { type: "user/message", data: { id: "u0", content: "First" } });
    expect(await textsOf(foldgate)).toEqual(["First"]);
    const running = foldgate.run("s", [], { request: asking("Second"), key: "k" });
    expect(await textsOf(foldgate)).toEqual(["First", "Second"]);
    await Promise.all([appending, running]);
  });

  test("it does not wait for a run that never pauses", async () => {
    const { foldgate } = await start();
    const run = await openRun(foldgate, "s", { request: asking("Go") });
    let isRead = false;
    const writing = (async () => {
      for (let count = 0; !isRead && count < 100_000; count++) {
        await run.write({ type: "heartbeat" });
        await new Promise(setImmediate);
      }
      return isRead;
    })();
    expect(await textsOf(foldgate)).toEqual(["Go"]);
    isRead = true;
    expect(await writing).toBe(true);
    run.finish();
    expect(await run.outcome).toBe("completed");
  });
});

test("a prompt comes back as it was posted, and an approval with its reason", async () => {
  const { producer, gateway } = await startWorld([], OPEN);
  const foldgate = producer("gateway");
  const parts = [
    { type: "text", text: "Compare", providerMetadata: { anthropic: { cacheControl: { type: "ephemeral" } } } },
    { type: "file", mediaType: "image/png", filename: "a.png", url: "data:image/png;base64,AAAA" },
    { type: "data-cart", id: "d1", data: { items: 2 } },
    { type: "text", text: "with this" },
  ];
  const prompt = { id: "u1", role: "user", parts, metadata: { page: "/cart" } };
  const call = { toolCallId: "c1", input: {} };
  const asked = [
    { type: "start", messageId: "a1" },
    { type: "tool-input-available", toolName: "buy", ...call },
    { type: "tool-approval-request", toolCallId: "c1", approvalId: "p1" },
    { type: "finish" },
  ];
  await foldgate.run("s", asked, { request: aiSdkRequest({ messages: [prompt] }, { name: "Ada" }) });
  const approval = { id: "p1", approved: false, reason: "Too dear" };
  const answer = {
    id: "a1",
    role: "assistant",
    parts: [{ type: "tool-buy", ...call, state: "approval-responded", approval }],
  };
  await foldgate.append("s", ...aiSdkRequest({ messages: [prompt, answer] }, { by: "Bo" }));

  expect((await foldgate.history("s", "ai-sdk")).messages).toEqual([prompt, answer]);
  const data = Object.fromEntries((await gateway.view("s")).map(({ kind, data }) => [kind, data]));
  expect(data).toMatchObject({ user: { name: "Ada" }, approval: { by: "Bo", answer: "Too dear" } });
});

test("an AG-UI prompt that comes again with another person's answer keeps its author and its turn", async () => {
  const { producer } = await startWorld([], OPEN);
  const foldgate = producer("gateway");
  const content = [
    { type: "text", text: "Buy" },
    { type: "image", source: { type: "data", value: "AAAA", mimeType: "image/png" } },
    { type: "text", text: "this" },
  ];
  const messages = [{ id: "u1", role: "user", content }];
  const asked = [
    { type: "RUN_STARTED", threadId: "s", runId: "1" },
    { type: "TEXT_MESSAGE_CHUNK", messageId: "a1", delta: "Sure?" },
    { type: "RUN_FINISHED", outcome: { type: "interrupt", interrupts: [{ id: "i1", reason: "confirmation" }] } },
  ];
  await foldgate.run("s", asked, { request: agUiRequest({ messages }, { name: "Ada", by: "Ada" }) });
  const resume = [{ interruptId: "i1", status: "resolved", payload: { approved: true } }];
  await foldgate.run("s", [], { request: agUiRequest({ messages, resume }, { name: "Bo", by: "Bo" }) });
  expect((await foldgate.history("s", "ag-ui")).messages).toEqual([
    { ...messages[0], name: "Ada" },
    { id: "a1", role: "assistant", content: "Sure?" },
  ]);
});

test("a regenerate beside others keeps the log's prompt and the answer", async () => {
  const { producer, logged } = await startWorld([], OPEN);
  const foldgate = producer("gateway");
  await foldgate.run("s", [{ ...START, messageId: "a1" }, delta("Old")], { request: asking("Hi") });
  const prompt = { ...user("u1", "Poorer"), metadata: { foldgate: { logged: true } } };
  const request = aiSdkRequest({ trigger: "regenerate-message", messageId: "a1", messages: [prompt] });
  await foldgate.run("s", [START, delta("More")], { request, beside: true });
  expect(await textsOf(foldgate)).toEqual(["Hi", "Old", "More"]);
  await foldgate.run("s", [START, delta("New")], { request });
  expect(await textsOf(foldgate)).toEqual(["Hi", "New"]);
  expect(await logged()).toContainEqual({ type: "chat/rewind", data: { from: "a1" } });
});

test("a producer on Redis sends its token, and is told at once what it lacks or got wrong", async () => {
  const env = { FOLDGATE_AUTH_SECRET: "a secret that is only for this test" };
  const { producer, gateway } = await startWorld([], env);
  const token = (session: string, ...claims: string[]): string => mintToken(["--session", session, ...claims], env);
  const foldgate = producer("node-redis", { url: gateway.url, token: (session) => token(session, "--publish") });
  await foldgate.append("s", ...asking("Hi"));
  expect(await textsOf(foldgate)).toEqual(["Hi"]);

  const viewer = producer("node-redis", { url: gateway.url, token: token("s") });
  const refused = await viewer.history("s", "ai-sdk").catch((error: unknown) => error);
  expect(refused).toBeInstanceOf(WriteError);
  expect(String(refused)).toMatch(/Cannot read the history: the gateway answered 403/);
  await expect(foldgate.history("s", "morse" as never)).rejects.toThrow("answered 400");
  await expect(foldgate.history("no good", "ai-sdk")).rejects.toThrow("A session id");
  await expect(producer("node-redis").history("s", "ai-sdk")).rejects.toThrow("give the producer `url`");
});

test("it outlasts a gateway's restart, and gives up after `retryMs`", async () => {
  const { producer, gateway, redis } = await startWorld([], OPEN);
  const foldgate = producer("node-redis", { url: gateway.url });
  await foldgate.append("s", ...asking("Hi"));
  await gateway.kill();
  const reading = textsOf(foldgate);
  await expect(textsOf(producer("gateway", { retryMs: 100 }))).rejects.toThrow("Cannot read the history");
  await startGateway({ args: ["serve", "--redis-url", redis.url], env: OPEN, port: gateway.port });
  expect(await reading).toEqual(["Hi"]);
});

test("it fails if what it should include can't be written", async () => {
  const { producer, gateway, redis } = await startWorld([], OPEN);
  const foldgate = producer("node-redis", { url: gateway.url });
  const run = await openRun(foldgate);
  redis.cli("ACL", "SETUSER", "default", "-xadd");
  void run.write(delta("Lost"));
  await expect(textsOf(foldgate)).rejects.toThrow("Cannot write to the log");
  expect(await run.outcome).toBeInstanceOf(WriteError);
});

test("its signal ends a request that gets no answer, and a wait for a write", async () => {
  const stop = new AbortController();
  const server = createServer(() => stop.abort(new Error("Stopped")));
  onTestFinished(() => server.close().closeAllConnections());
  const foldgate = createProducer({ url: await listen(server), retryMs: 0 });
  await expect(foldgate.history("s", "ai-sdk", { signal: stop.signal })).rejects.toThrow(/^Stopped$/);

  const appending = foldgate.append("s", START).catch((error: unknown) => error);
  const waiting = foldgate.history("s", "ai-sdk", { signal: AbortSignal.timeout(10) });
  await expect(waiting).rejects.toMatchObject({ name: "TimeoutError" });
  server.close().closeAllConnections();
  expect(await appending).toBeInstanceOf(WriteError);
});

test.each([aiSdkRequest, agUiRequest])("a wrong sender is named by %o", (helper) => {
  const body = { messages: [user("u1", "Hi")] };
  expect(() => helper(body, "Ada" as never)).toThrow("{ name, by }");
  expect(() => helper(body, { name: "" })).toThrow("`name` must");
  expect(() => helper(body, { by: 7 as never })).toThrow("`by` must");
});
