// From a log to messages, through the real fold.
import { execFileSync } from "node:child_process";
import { convertToModelMessages, readUIMessageStream, stepCountIs, streamText, validateUIMessages } from "ai";
import { validateUIMessages as validateAs7 } from "ai-7";
import { expect, test } from "vitest";
import { createReader } from "../src/ai-sdk/messages.js";
import { type ChatMessage, loadMessages, toUIMessages } from "../src/ai-sdk/server.js";
import type { ViewNode } from "../src/index.js";
import { calls, LARGE, modelOf, says, tools, words } from "./ai-sdk/model.js";
import * as native from "./support/events.js";
import { FOLDGATE_BIN, startGateway } from "./support/servers.js";
import { node } from "./support/sessions.js";

function fold(...events: unknown[]): ViewNode[] {
  const input = events.map((event) => JSON.stringify(event)).join("\n");
  const view = execFileSync(FOLDGATE_BIN, ["project", "-"], { input, stdio: "pipe" }).toString();
  return (JSON.parse(view) as { nodes: ViewNode[] }).nodes;
}

/** The messages, which both versions of the SDK must accept. */
async function valid(nodes: ViewNode[]): Promise<ChatMessage[]> {
  const messages = toUIMessages(nodes);
  await Promise.all([validateUIMessages({ messages }), validateAs7({ messages })]);
  return messages;
}

const lastParts = async (...events: unknown[]) => (await valid(fold(...events))).at(-1)!.parts;
const event = (type: string, data: object): object => ({ type, data });
const prompt = (id: string, content: unknown = "Hi"): object => event("user/message", { id, content });
const start = (messageId?: string): object => ({ type: "start", messageId });
const text = (delta: string): object => ({ type: "text-delta", id: "0", delta });
const call = { type: "tool-input-available", toolCallId: "c1", toolName: "remove", input: { path: "a" } };
const ask = { type: "tool-approval-request", toolCallId: "c1", approvalId: "p1" };
const FINISH = { type: "finish" };

test("a real answer is the message that the SDK's reader gives, and the same history for a model", async () => {
  const model = modelOf([
    [
      ...words("Let me see", "reasoning"),
      ...words("Looking"),
      ...calls(["c1", "stat", { path: "a" }], ["c2", "crash"]),
    ],
    [{ type: "source", sourceType: "url", id: "s1", url: "https://example.com/", title: "A" }, ...says("It is small")],
  ]);
  const [mine, theirs] = streamText({ model, tools, prompt: "Hi", stopWhen: stepCountIs(2) })
    .toUIMessageStream({ generateMessageId: () => "m1", messageMetadata: () => ({ model: "mock" }) })
    .tee();
  const chunks: unknown[] = [];
  for await (const chunk of mine) chunks.push(chunk);
  let expected!: ChatMessage;
  for await (expected of readUIMessageStream<ChatMessage>({ stream: theirs }));
  // A reasoning part's id only ties its chunks together.
  const omitted = (name: string, value: unknown): unknown => (name === "id" && value === "0" ? undefined : value);

  const messages = await valid(fold(...chunks));
  expect(messages).toMatchObject([JSON.parse(JSON.stringify(expected, omitted))]);
  expect(messages[0]?.metadata?.foldgate.outcome).toBe("completed");
  expect(await convertToModelMessages(messages)).toEqual(await convertToModelMessages([expected]));
});

const decided = (outcome: string): object => event("approval/decided", { id: "p1", outcome });
const output = (value: unknown, more?: object): object => ({
  type: "tool-output-available",
  toolCallId: "c1",
  output: value,
  ...more,
});
const writing = [
  { type: "tool-input-start", toolCallId: "c1", toolName: "remove" },
  { type: "tool-input-delta", toolCallId: "c1", inputTextDelta: '{"path":"a' },
];

test.each<[string, object[], object]>([
  ["being written", writing, { state: "input-streaming", input: { path: "a" } }],
  ["never made", [...writing, { type: "abort" }], { state: "output-error", errorText: "The call was never made." }],
  ["running", [call], { state: "input-available", input: { path: "a" } }],
  ["cut off", [call, { type: "abort" }], { state: "output-error", errorText: "The call was interrupted." }],
  ["asked about", [call, ask], { state: "approval-requested", approval: { id: "p1" } }],
  ["approved", [call, ask, decided("approved")], { state: "approval-responded", approval: { approved: true } }],
  ["denied", [call, ask, decided("denied")], { state: "approval-responded", approval: { approved: false } }],
  ["passed over", [call, ask, FINISH, decided("cancelled")], { state: "output-error" }],
  ["refused by a result", [call, ask, decided("denied"), output("No")], { state: "output-denied" }],
  ["refused unasked", [call, { type: "tool-output-denied", toolCallId: "c1" }], { state: "output-denied" }],
  ["partly done", [call, output([1], { preliminary: true })], { output: [1], preliminary: true }],
  ["answered by a number", [call, output(7)], { output: 7 }],
  ["answered by text that only resembles one", [call, output("007.0")], { output: "007.0" }],
  ["answered by a JSON file's text", [call, output('{\n"a":1}')], { output: '{\n"a":1}' }],
  ["whose start was lost", [output(7)], { type: "dynamic-tool", toolName: "", output: 7 }],
])("a call that is %s", async (_, events, expected) => {
  expect((await lastParts(start("m1"), ...events))[1]).toMatchObject({ toolCallId: "c1", ...expected });
});

test.each<[string, object[], string[]]>([
  ["an answer that resumes", [start("m1"), call, ask, FINISH, start("m1"), text("Done")], ["m1"]],
  ["one that resumes with no id", [start(), call, ask, FINISH, start(), text("Done")], ["tool:c1"]],
  ["two answers in a row", [start("m1"), text("A"), FINISH, start("m2"), text("B")], ["m1", "m2"]],
  [
    "ids that are used again",
    [prompt("u1"), start("m1"), text("A"), FINISH, prompt("u2"), start("m1"), text("B")],
    ["u1", "m1", "u2", "assistant:6"],
  ],
])("the messages of %s", async (_, events, ids) => {
  expect((await valid(fold(...events))).map(({ id }) => id)).toEqual(ids);
});

test("a message keeps its id when the producer's comes late, and others keep their identity", () => {
  const read = createReader();
  const streaming = fold(...native.startTurn("Hi"), native.delta("Hel"));
  const before = read(streaming);
  const named = streaming.map((row) => (row.kind === "assistant" ? { ...row, messageId: "m1" } : row));
  const after = read(named);
  expect(after[0]).toBe(before[0]);
  expect(after[1]).not.toBe(before[1]);
  expect(after[1]?.id).toBe(before[1]?.id);
});

test("what the SDK has no part for is a data part", async () => {
  const parts = await lastParts(
    ...native.startTurn("Hi"),
    event("todo/write", { todos: [{ content: "Read" }] }),
    event("developer/message", { content: "Be brief" }),
    "not an event",
    { type: "CUSTOM", name: "progress", value: 3 },
    { type: "CUSTOM", name: "foldgate-notice", value: null },
    event("turn/end", { reason: { kind: "error", error: { message: "Overloaded" } } }),
  );
  expect(parts).toMatchObject([
    { type: "data-foldgate-plan", data: { items: [{ text: "Read" }] } },
    { type: "data-foldgate-context", data: { text: "Be brief" } },
    { type: "data-foldgate-notice", data: { code: "bad-event" } },
    { type: "data-progress", data: 3 },
    { type: "data-foldgate-node", data: { kind: "custom" } },
    { type: "data-foldgate-notice", data: { code: "error", text: "Overloaded" } },
  ]);
});

test("a node of an unknown kind is reachable, unless it is hidden", async () => {
  const shown = node("a", 1, { n: 1 }, { kind: "deploy", label: "Deployed" });
  const [message] = await valid([shown, { ...shown, key: "b", visibility: "hidden" }]);
  expect(message?.parts).toEqual([{ type: "data-foldgate-node", id: "a", data: shown }]);
});

test("a subagent's rows are under its name, and its questions are asked at the top", async () => {
  const location = { turn: 1, subagent: "sub" };
  const card = { callId: "c1", name: "rm", arguments: "{}", status: "awaiting-approval", subCalls: [] };
  const [message] = await valid([
    node("sub", 1, { name: "Scout", status: "running" }, { kind: "subagent" }),
    node("task", 2, { text: "Look around" }, { location }),
    node("reply", 3, { status: "complete", blocks: [{ type: "text", text: "Hm" }] }, { kind: "assistant", location }),
    node("card", 4, card, { kind: "tool", location }),
    node("p1", 5, { status: "pending", callId: "c1", toolName: "rm" }, { kind: "approval", location }),
  ]);
  expect(message?.parts).toMatchObject([
    { data: { name: "Scout", parts: [{ type: "data-foldgate-node" }, { text: "Hm" }, { type: "tool-rm" }] } },
    { type: "dynamic-tool", toolName: "rm", state: "approval-requested", approval: { id: "p1" } },
  ]);
});

test("a question with no call can be answered as one, and is a data part afterwards", async () => {
  const asked = [...native.startTurn("Hi"), event("approval/asked", { id: "p1", reason: "Go on?" })];
  expect(await lastParts(...asked)).toMatchObject([
    { type: "dynamic-tool", state: "approval-requested", approval: { id: "p1", requestReason: "Go on?" } },
  ]);
  expect(await lastParts(...asked, decided("approved"))).toMatchObject([
    { type: "data-foldgate-approval", data: { status: "approved" } },
  ]);
});

test("a view marks what it cut, and `loadMessages` gives all of it, from before the window too", async () => {
  const gateway = await startGateway({ env: { FOLDGATE_NO_AUTH_ALL_ROUTES: "true" } });
  const url = `data:text/plain,${LARGE}`;
  const first = [prompt("u0", [{ type: "file", mediaType: "text/plain", url }]), start("m0")];
  await gateway.append("s", ...first, { ...call, input: { path: LARGE } }, output({ text: LARGE }), FINISH);
  const [file, card] = (await valid(await gateway.view("s"))).map(({ parts }) => parts.at(-1));
  const { url: href } = file as { url: string };
  expect(await (await fetch(gateway.url + href)).text()).toBe(LARGE);
  const [linked] = toUIMessages(await gateway.view("s"), { gateway: gateway.url, token: "a b" });
  expect(linked?.parts).toEqual([{ type: "file", mediaType: "text/plain", url: `${gateway.url}${href}?token=a%20b` }]);
  expect(card).toMatchObject({ toolMetadata: { foldgate: { truncated: { "/data/result/text": 40_011 } } } });

  const later = Array.from({ length: 30 }, (_, n) => [prompt(`u${n + 1}`), start(`m${n + 1}`), text("Yes"), FINISH]);
  await gateway.append("s", ...later.flat());
  const messages = await loadMessages({ gateway: gateway.url, id: "s" });
  expect(messages).toHaveLength(62);
  expect(messages[0]?.parts).toEqual([{ type: "file", mediaType: "text/plain", url }]);
  expect(messages[1]?.parts).toMatchObject([{ input: { path: LARGE }, output: { text: LARGE } }]);
  await expect(loadMessages({ gateway: gateway.url, id: "no good" })).rejects.toThrow(/400 for the session no good/);
});
