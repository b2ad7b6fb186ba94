// `useChat` with runs beside each other and lanes, on a real gateway, producer and SDK.
import { convertToModelMessages, validateUIMessages } from "ai";
import { expect, test } from "vitest";
import { aiSdkRequest } from "../../../producers/node/src/index.js";
import { loadMessages } from "../src/ai-sdk/server.js";
import type { Message } from "../src/ai-sdk/types.js";
import { calls, finish, says, words } from "./ai-sdk/model.js";
import { startTwoModels } from "./ai-sdk/two-models.js";
import { startWorld, type Tab, type World } from "./ai-sdk/world.js";

type Write = (...events: object[]) => Promise<void>;

/** Claims a run or a lane, and gives the function that logs its events. With that, a test sets the order. */
async function claim({ gateway }: World, writer: string, data: object): Promise<Write> {
  let index = 0;
  const write: Write = async (...events) => {
    const response = await fetch(`${gateway.url}/v1/sessions/s/events?writer=${writer}&index=${index}`, {
      method: "POST",
      headers: { "content-type": "application/json" },
      body: JSON.stringify(events),
    });
    expect(response.status).toBe(200);
    index += events.length;
  };
  await write({ type: "run/claim", data });
  return write;
}

const prompt = (id: string): object => ({ type: "user/message", data: { id, content: id } });
const start = (messageId?: string): object => ({ type: "start", messageId });
const text = (delta: string): object => ({ type: "text-delta", id: delta, delta });
const call = (toolCallId: string): object => ({ type: "tool-input-available", toolCallId, toolName: "rm", input: {} });
const output = (toolCallId: string): object => ({ type: "tool-output-available", toolCallId, output: "Done" });
const ask = (toolCallId: string, approvalId: string): object => ({
  type: "tool-approval-request",
  toolCallId,
  approvalId,
});
const end = (reason = "completed"): object => ({ type: "run/end", data: { own: true, reason, message: reason } });
const FINISH = { type: "finish" };
const FAILS = [{ type: "error", error: "Overloaded" }, ...finish("error")];

const own = (tab: Tab, index: number): Message["metadata"]["foldgate"] | undefined =>
  tab.state().messages[index]?.metadata.foldgate;
const ids = (messages: { id: string }[]): string[] => messages.map(({ id }) => id);

/** The history must be what a tab shows, but for what only a view has: its marks, and the steps and ids it makes up. */
async function expectSameHistory({ gateway }: World, tab: Tab): Promise<void> {
  const messages = await loadMessages({ gateway: gateway.url, id: "s" });
  const drawn = ({ id, parts, metadata }: (typeof messages)[number] | Message): unknown => [
    /:|_\d+$/.test(id) || id,
    parts
      .filter(({ type }) => type !== "step-start" && !type.startsWith("data-foldgate-"))
      .map((part) => (part.type === "text" ? part.text : { ...part, toolMetadata: undefined })),
    metadata?.foldgate?.name,
  ];
  expect(messages.map(drawn)).toEqual(tab.state().messages.map(drawn));
  await validateUIMessages({ messages });
}

test.each([
  ["names and ids", "a", "b", "m1", "m2"],
  ["one id", "a", "b", "m1", "m1"],
  ["one id and no names", undefined, undefined, "m1", "m1"],
  ["neither", undefined, undefined, undefined, undefined],
])(
  "the mixed rows of two runs with %s are two messages, and a token changes one",
  async (_, nameA, nameB, idA, idB) => {
    const world = await startWorld();
    const tab = await world.open();
    const [A, B] = [nameA, nameB].map((name) => (name ? `${name}: ` : ""));
    await world.gateway.append("s", prompt("u1"));
    const [a, b] = [
      await claim(world, "wa", { beside: true, name: nameA }),
      await claim(world, "wb", { beside: true, name: nameB }),
    ];
    await a(start(idA), text("A1"));
    await b(start(idB), text("B1"));
    await a(call("a1"));
    await tab.until(`streaming: > u1 | ${A}A1, input-available | ${B}B1`);
    const before = tab.state().messages;
    expect([new Set(ids(before)).size, own(tab, 1)?.writer, own(tab, 2)?.writer]).toEqual([3, "wa", "wb"]);
    await expectSameHistory(world, tab);

    await b(call("b1"), output("b1"), FINISH, end());
    await tab.until(`streaming: > u1 | ${A}A1, input-available | ${B}B1, output-available`);
    await expect.poll(() => own(tab, 2)?.outcome).toBe("completed");
    expect(tab.state().messages[1]).toBe(before[1]);
    expect([own(tab, 1)?.outcome, own(tab, 2)?.writer]).toEqual([undefined, undefined]);

    await a(output("a1"), text("A2"), FINISH, end());
    await tab.until(`ready: > u1 | ${A}A1, output-available, A2 | ${B}B1, output-available`);
    expect(ids(tab.state().messages)).toEqual(ids(before));
    await expectSameHistory(world, tab);
  },
);

test.each(["a", undefined])("a run that begins late does not continue one that waits, named %s", async (name) => {
  const world = await startWorld();
  const tab = await world.open();
  const [a, b] = [
    await claim(world, "wa", { beside: true, name }),
    await claim(world, "wb", { beside: true, name: name && "b" }),
  ];
  await a(start("m1"), call("c1"), ask("c1", "p1"), FINISH, end());
  await b(start("m2"), text("B"), FINISH, end());
  const resumed = await claim(world, "wc", { beside: true, name });
  await resumed(
    { type: "approval/decided", data: { id: "p1", outcome: "approved" } },
    start("m1"),
    output("c1"),
    text("A"),
    FINISH,
  );
  await tab.until(name ? "ready: a: output-available, A | b: B" : "ready: output-available, A | B");
  await expectSameHistory(world, tab);
});

test.each([
  ["its name", "a", undefined],
  ["its message's id", undefined, "m1"],
])("a run that goes on past another person's prompt stays one message, by %s", async (_, name, id) => {
  const world = await startWorld();
  const tab = await world.open();
  const A = name ? "a: " : "";
  const a = await claim(world, "wa", { name });
  await a(prompt("u1"), start(id), text("A1"));
  await world.producer.append("s", prompt("u2"));
  await tab.until(`streaming: > u1 | ${A}A1 | > u2`);
  await a(call("c1"), output("c1"));
  const b = await claim(world, "wb", { beside: true, name: "b" });
  await b(prompt("u3"), start(), text("B"), FINISH, end());
  await a(text("A2"), FINISH, end());
  await tab.until(`ready: > u1 | ${A}A1, output-available, A2 | > u2 | > u3 | b: B`);
  await expectSameHistory(world, tab);
});

test("a named run that gives the history keeps its exchanges apart", async () => {
  const world = await startWorld();
  const tab = await world.open();
  const say = (id: string, role: string): object => ({ id, role, content: id });
  const messages = [say("u1", "user"), say("a1", "assistant"), say("u2", "user"), say("a2", "assistant")];
  const run = await claim(world, "wa", { name: "a" });
  await run(prompt("u2"), { type: "RUN_STARTED" }, { type: "MESSAGES_SNAPSHOT", messages }, { type: "RUN_FINISHED" });
  await tab.until("ready: > u1 | a: a1 | > u2 | a: a2");
});

test("each lane's rows are together, under its name, between the run's own", async () => {
  const world = await startWorld();
  const tab = await world.open();
  const run = await claim(world, "run", { name: "lead" });
  await run(prompt("u1"));
  const [x, y] = [await claim(world, "wx", { within: "run", name: "x" }), await claim(world, "wy", { within: "run" })];
  await x(start("mx"), text("X1"));
  await y(start("my"), text("Y1"));
  await x(call("x1"), output("x1"));
  await y(call("y1"), output("y1"), end("error"));
  await x(text("X2"));
  await tab.until("streaming: > u1 | lead: X1, output-available, X2, Y1, output-available, data-foldgate-notice");
  await x(FINISH, end());
  await run(start("m1"), text("Both"), FINISH, end());
  await tab.until("ready: > u1 | lead: X1, output-available, X2, Y1, output-available, data-foldgate-notice, Both");

  const { id, parts, metadata } = tab.state().messages[1]!;
  const { lanes = [], outcome } = metadata.foldgate;
  expect([id, outcome, lanes.map(({ name }) => name)]).toEqual(["mx", "completed", ["x", "wy", undefined]]);
  expect(lanes.flatMap((lane) => lane.parts)).toEqual(parts);
  expect(lanes.map((lane) => lane.parts[0]?.type)).toEqual(["step-start", "step-start", "step-start"]);
  await expectSameHistory(world, tab);
  const forModel = await convertToModelMessages(tab.state().messages);
  expect(forModel.map(({ role }) => role).join(" ")).toBe("user assistant tool assistant assistant tool assistant");
});

test("the questions of two lanes are posted together, where a backend reads them", async () => {
  const world = await startWorld();
  const tab = await world.open();
  world.intercept = () => 200;
  const run = await claim(world, "run", {});
  const [x, y] = [
    await claim(world, "wx", { within: "run", name: "x" }),
    await claim(world, "wy", { within: "run", name: "y" }),
  ];
  await x(start(), call("c1"), ask("c1", "p1"), FINISH, end());
  await y(start(), call("c2"), ask("c2", "p2"), FINISH, end());
  await run(end());
  await expect.poll(() => own(tab, 0)?.outcome).toBe("blocked");
  await tab.addToolApprovalResponse({ id: "p2", approved: false });
  expect([own(tab, 0)?.lanes?.[1]?.parts[1], world.requests]).toMatchObject([{ state: "approval-responded" }, []]);
  await tab.addToolApprovalResponse({ id: "p1", approved: true });
  expect(aiSdkRequest(world.requests[0]!.body)).toMatchObject([
    { data: { id: "p1", outcome: "approved" } },
    { data: { id: "p2", outcome: "denied" } },
  ]);
});

test("one of two models is stopped from another tab, and a plain stop ends the rest", async () => {
  const world = await startTwoModels([words("Once")], [words("Long ago")]);
  const [tab, other] = [await world.open(), await world.open()];
  await tab.sendMessage({ text: "Tell" });
  await other.until("streaming: > Tell | a: Once | b: Long ago");
  const writer = own(other, 2)!.writer!;
  await other.stop({ writer });
  expect([world.requests.at(-1)?.body, await world.runs[1]]).toEqual([{ id: "s", writer }, "aborted"]);
  await expect.poll(() => own(tab, 2)?.outcome).toBe("aborted");
  expect([tab.state().status, own(tab, 1)?.outcome]).toEqual(["streaming", undefined]);

  // A button gives its event.
  await (tab.stop as (event: Event) => Promise<void>)(new Event("click"));
  await tab.until("ready: > Tell | a: Once | b: Long ago");
  expect(world.requests.at(-1)?.body).toEqual({ id: "s" });
});

test("a stop of one run that fails is tried again for that run", async () => {
  const world = await startTwoModels([words("Once")], [words("Long ago")]);
  let isDown = false;
  const tab = await world.open({
    fetch: (url, init) => (isDown ? Promise.reject(new Error("Down")) : fetch(url, init)),
  });
  await tab.sendMessage({ text: "Tell" });
  await tab.until("streaming: > Tell | a: Once | b: Long ago");
  isDown = true;
  await tab.stop({ writer: own(tab, 1)!.writer! });
  expect(tab.state().error?.message).toBe("Down");
  isDown = false;
  await tab.regenerate();
  await expect.poll(() => own(tab, 1)?.outcome).toBe("aborted");
  expect([tab.state().status, tab.state().error]).toEqual(["streaming", undefined]);
});

test.each([
  ["the first fails while the other streams", FAILS, words("Hi"), "streaming"],
  ["the first fails", FAILS, says("Hi"), "ready"],
  ["the last fails", says("Hi"), FAILS, "ready"],
  ["both fail", FAILS, FAILS, "error"],
])("the status when %s", async (_, a, b, status) => {
  const world = await startTwoModels([a], [b]);
  const tab = await world.open();
  await tab.sendMessage({ text: "Hi" });
  const expected = [a, b].map((step) => (step === FAILS ? "error" : status === "streaming" ? undefined : "completed"));
  await expect
    .poll(() => [tab.state().messages.length, own(tab, 1)?.outcome, own(tab, 2)?.outcome])
    .toEqual([3, ...expected]);
  expect([tab.state().status, !!tab.state().error]).toEqual([status, status === "error"]);
});

test("one run's approval is answered while the other streams, and only that run goes on", async () => {
  const world = await startTwoModels([calls(["c1", "remove"]), says("Tidied")], [words("Thinking")]);
  const tab = await world.open();
  await tab.sendMessage({ text: "Tidy" });
  await tab.until("streaming: > Tidy | a: approval-requested | b: Thinking");
  await expect.poll(() => own(tab, 1)?.outcome).toBe("blocked");
  const before = ids(tab.state().messages);
  await tab.addToolApprovalResponse({ id: tab.approvals()[0]!, approved: true });
  const { messages, messageId, runName } = world.requests[1]!.body;
  expect([ids(messages), messageId, runName]).toEqual([before.slice(0, 2), before[1], "a"]);
  await tab.until("streaming: > Tidy | a: output-available, Tidied | b: Thinking");
  expect([ids(tab.state().messages), own(tab, 2)?.outcome]).toEqual([before, undefined]);
});

test("two runs that wait are each answered with a request of their own, in any order", async () => {
  const world = await startTwoModels(
    [calls(["a1", "remove"], ["a2", "remove"]), says("Tidied")],
    [calls(["b1", "remove"]), says("Left")],
  );
  const tab = await world.open();
  await tab.sendMessage({ text: "Tidy" });
  await expect.poll(() => [own(tab, 1)?.outcome, own(tab, 2)?.outcome]).toEqual(["blocked", "blocked"]);
  const [a1 = "", a2 = "", b1 = ""] = tab.approvals();
  await tab.addToolApprovalResponse({ id: a1, approved: true });
  await tab.addToolApprovalResponse({ id: b1, approved: false });
  await tab.until("ready: > Tidy | a: approval-responded, approval-requested | b: output-denied, Left");
  await tab.addToolApprovalResponse({ id: a2, approved: true });
  await tab.until("ready: > Tidy | a: output-available, output-available, Tidied | b: output-denied, Left");
  expect(world.requests.map(({ body }) => body.runName)).toEqual([undefined, "b", "a"]);
  await expectSameHistory(world, tab);
});

test("an answer that the backend refuses is an error, though the other run has gone on meanwhile", async () => {
  const world = await startTwoModels(
    [calls(["a1", "remove"]), says("Tidied")],
    [calls(["b1", "remove"]), says("Left")],
  );
  const tab = await world.open();
  await tab.sendMessage({ text: "Tidy" });
  await expect.poll(() => [own(tab, 1)?.outcome, own(tab, 2)?.outcome]).toEqual(["blocked", "blocked"]);
  const backend = world.intercept!;
  world.intercept = async (run, body) => {
    if (body.runName === "b") return backend(run, body);
    await expect.poll(() => own(tab, 2)?.outcome).toBe("completed");
    return 503;
  };
  await Promise.all(tab.approvals().map((id) => tab.addToolApprovalResponse({ id, approved: true })));
  expect(tab.story()).toBe("error: > Tidy | a: approval-requested | b: output-available, Left");
  world.intercept = backend;
  await tab.regenerate();
  await tab.until("ready: > Tidy | a: output-available, Tidied | b: output-available, Left");
});

test("a regenerate and an edit replace both answers, and each model gets only its own history", async () => {
  const world = await startTwoModels(["A1", "A2", "A3", "A4"].map(says), ["B1", "B2", "B3", "B4"].map(says));
  const tab = await world.open();
  await tab.sendMessage({ id: "u1", text: "Hi" });
  await tab.until("ready: > Hi | a: A1 | b: B1");
  await tab.regenerate();
  await tab.until("ready: > Hi | a: A2 | b: B2");
  await tab.sendMessage({ messageId: "u1", text: "Bye" });
  await tab.until("ready: > Bye | a: A3 | b: B3");
  await tab.sendMessage({ text: "More" });
  await tab.until("ready: > Bye | a: A3 | b: B3 | > More | a: A4 | b: B4");
  expect(world.models.b?.doStreamCalls.at(-1)?.prompt).toMatchObject(
    ["Bye", "B3", "More"].map((text) => ({ content: [{ text }] })),
  );
});

test("a prompt in place of the answers cancels the questions of both runs", async () => {
  const world = await startTwoModels([calls(["a1", "remove"]), says("Fine")], [calls(["b1", "remove"]), says("OK")]);
  const tab = await world.open();
  await tab.sendMessage({ text: "Tidy" });
  await expect.poll(() => [own(tab, 1)?.outcome, own(tab, 2)?.outcome]).toEqual(["blocked", "blocked"]);
  await tab.sendMessage({ text: "No" });
  const cancelled = "output-error, data-foldgate-approval";
  await tab.until(`ready: > Tidy | a: ${cancelled} | b: ${cancelled} | > No | a: Fine | b: OK`);
});
