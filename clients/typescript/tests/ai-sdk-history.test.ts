// What the log keeps of a chat's requests, what the model gets back, and what a tab shows beside a message.
import type { UIMessage } from "ai";
import { expect, test } from "vitest";
import { aiSdkRequest } from "../../../producers/node/src/index.js";
import { loadMessages } from "../src/ai-sdk/server.js";
import type { Part } from "../src/ai-sdk/types.js";
import { calls, finish, LARGE, says } from "./ai-sdk/model.js";
import { startWorld, type World } from "./ai-sdk/world.js";
import { mintToken, startGateway } from "./support/servers.js";

const history = ({ gateway }: World): Promise<UIMessage[]> => loadMessages({ gateway: gateway.url, id: "s" });

/** A view has this as one text, with no data part and no provider metadata. */
const RICH: Part[] = [
  { type: "text", text: "Check", providerMetadata: { mock: { cache: true } } },
  { type: "data-cart", data: { items: 2 } },
  { type: "text", text: "this" },
];
const PROMPT = { id: "u1", role: "user", parts: RICH, metadata: { page: "/cart" } };
const ASKED = "> Check\nthis";

test("a regenerate from a tab that has only the view leaves the log's prompt as it was", async () => {
  const world = await startWorld(says("One"), says("Two"), says("Three"));
  const [tab, other] = [await world.open(), await world.open()];
  await tab.sendMessage(PROMPT);
  await other.until(`ready: ${ASKED} | One`);
  await other.sendMessage({ text: "More" });
  await other.until(`ready: ${ASKED} | One | > More | Two`);
  await other.regenerate({ messageId: "u1" });
  await tab.until(`ready: ${ASKED} | Three`);
  expect((await history(world))[0]).toEqual(PROMPT);
  const [first, , again] = world.model.doStreamCalls.map(({ prompt }) => prompt);
  expect(again).toEqual(first);
});

test("so does another try at a run that failed before its answer had an id", async () => {
  const world = await startWorld(says("One"), says("Two"));
  const tab = await world.open();
  const failing = world.producer.run("s", () => Promise.reject(new Error("Down")), {
    request: aiSdkRequest({ messages: [PROMPT] }),
  });
  await expect(failing).rejects.toThrow("Down");
  await tab.until(`error: ${ASKED} | data-foldgate-notice`);
  await tab.regenerate();
  await tab.until(`ready: ${ASKED} | data-foldgate-notice | One`);
  await tab.regenerate({ messageId: "u1" });
  await tab.until(`ready: ${ASKED} | data-foldgate-notice | Two`);
  expect(await history(world)).toMatchObject([PROMPT, { parts: [{ type: "step-start" }, { text: "Two" }] }]);
});

test.each([
  ["has no id", undefined],
  ["shares its id with a later one", "m"],
])("an answer that %s is still replaced, by a rewind from its prompt", async (_, messageId) => {
  const world = await startWorld(says("New"));
  const tab = await world.open();
  for (const id of ["u1", "u2"]) {
    const request = aiSdkRequest({ messages: [{ ...PROMPT, id, parts: [{ type: "text", text: id }] }] });
    const answer = [{ type: "start", messageId }, { type: "text-delta", id: "0", delta: "Old" }, { type: "finish" }];
    await world.producer.run("s", answer, { request });
  }
  await tab.until("ready: > u1 | Old | > u2 | Old");
  await tab.regenerate({ messageId: "u1" });
  await tab.until("ready: > u1 | New");
  expect((await history(world))[0]?.metadata).toEqual(PROMPT.metadata);
});

test("an edit keeps the prompt's metadata and its large file, and no other request posts a link", async () => {
  const world = await startWorld(says("One"), says("Two"), says("Three"));
  const tab = await world.open();
  const file = {
    type: "file" as const,
    mediaType: "text/plain",
    filename: "a.txt",
    url: `data:text/plain;base64,${LARGE}`,
  };
  await tab.sendMessage({ id: "u1", text: "Raed", files: [file], metadata: { page: "/cart" } });
  await tab.until("ready: > file, Raed | One");
  const shown = tab.state().messages[0]!;
  const link = shown.parts[0]!;
  expect(link).toEqual({
    ...file,
    url: expect.stringContaining(`${world.gateway.url}/v1/sessions/s/files/`) as string,
  });

  await tab.sendMessage({ text: "More" });
  await tab.until("ready: > file, Raed | One | > More | Two");
  expect(tab.state().messages[0]).toBe(shown);
  expect(world.requests[1]?.body.messages[0]?.parts[0]?.type).toBe("data-foldgate-attachment");

  const parts: Part[] = [link, { type: "text", text: "Read" }];
  await tab.sendMessage({ messageId: "u1", parts });
  await tab.until("ready: > file, Read | Three");
  expect((await history(world))[0]).toEqual({ ...PROMPT, parts: [file, parts[1]] });

  await world.producer.append("s", { type: "chat/delete", data: { id: "u1" } });
  await tab.until("ready: Three");
  await expect(tab.sendMessage({ parts })).rejects.toThrow("404 for a file");
});

test("signed reasoning and a refusal's reason reach the model after an approval, and no tab sees the signature", async () => {
  const providerMetadata = { mock: { signature: "sealed" } };
  const thinks = [
    { type: "reasoning-start", id: "r" },
    { type: "reasoning-delta", id: "r", delta: "Risky" },
    { type: "reasoning-end", id: "r", providerMetadata },
  ];
  const world = await startWorld([...thinks, ...calls(["c1", "remove"])], says("Fine"));
  const [tab, other] = [await world.open(), await world.open()];
  await tab.sendMessage({ text: "Tidy" });
  await expect.poll(() => tab.state().messages[1]?.metadata.foldgate.outcome).toBe("blocked");
  await tab.addToolApprovalResponse({ id: tab.approvals()[0]!, approved: false, reason: "I need it" });
  await other.until("ready: > Tidy | reasoning, output-denied, Fine");
  expect(other.state().messages[1]?.parts[2]).toMatchObject({ approval: { approved: false, reason: "I need it" } });
  expect(JSON.stringify(other.state())).not.toContain("sealed");
  expect(world.model.doStreamCalls[1]?.prompt.slice(1)).toMatchObject([
    { content: [{ type: "reasoning", text: "Risky", providerOptions: providerMetadata }, { toolCallId: "c1" }] },
    { content: [{ output: { type: "execution-denied", reason: "I need it" } }] },
  ]);
});

test.each([
  ["a call that the browser never ran", calls(["c1", "locate"]), "input-available"],
  [
    "a call that was still being written",
    [{ type: "tool-input-start", id: "c1", toolName: "stat" }],
    "input-streaming",
  ],
])("the SDK accepts the history when a prompt follows %s", async (_, step, state) => {
  const world = await startWorld(step, says("Fine"));
  const tab = await world.open();
  await tab.sendMessage({ text: "Go" });
  await expect.poll(tab.story).toContain(state);
  await tab.sendMessage({ text: "Never mind" });
  await expect.poll(tab.story).toMatch(/> Never mind \| Fine$/);
});

test("a message shows its time, its author, its model, its `meta`, and who answered its question", async () => {
  const world = await startWorld(finish());
  const tab = await world.open();
  const began = Date.now();
  const answer = [
    { type: "message_start", message: { id: "m1", role: "assistant", model: "claude-test", content: [] } },
    { type: "content_block_start", index: 0, content_block: { type: "tool_use", id: "c1", name: "buy", input: {} } },
    { type: "content_block_stop", index: 0 },
    { type: "message_delta", delta: { stop_reason: "tool_use" } },
    { type: "message_stop" },
    { type: "approval/asked", data: { id: "p1", callId: "c1" } },
    { type: "approval/decided", data: { id: "p1", outcome: "approved", by: "Bo" } },
  ];
  await world.producer.run("s", answer, { request: aiSdkRequest({ messages: [PROMPT] }, { name: "Ada" }) });
  await world.producer.append("s", { type: "message/update", data: { id: "m1", meta: { rating: 1 } } });
  const at = expect.toSatisfy((time: number) => time >= began && time <= Date.now()) as number;
  await expect
    .poll(() => tab.state().messages)
    .toMatchObject([
      { metadata: { page: "/cart", foldgate: { at, author: "Ada" } } },
      {
        metadata: { foldgate: { at, model: "claude-test", meta: { rating: 1 } } },
        parts: [{}, { toolMetadata: { foldgate: { by: "Bo" } } }],
      },
    ]);
  await world.producer.append("s", { type: "message/update", data: { id: "m1", meta: { rating: null } } });
  await expect.poll(() => tab.state().messages[1]?.metadata.foldgate).not.toHaveProperty("meta");
});

test("`loadMessages` needs more than a viewer's token, and gives nothing for a new session", async () => {
  const env = { FOLDGATE_AUTH_SECRET: "a secret that is only for this test" };
  const { url: gateway } = await startGateway({ env });
  const load = (...claims: string[]): Promise<UIMessage[]> =>
    loadMessages({ gateway, id: "s", token: mintToken(["--session", "s", ...claims], env) });
  expect([await load("--publish"), await load("--inspect")]).toEqual([[], []]);
  await expect(load()).rejects.toThrow("403 for the session s");
});
