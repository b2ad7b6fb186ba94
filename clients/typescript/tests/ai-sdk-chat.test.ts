// What is behind `useChat`, with a real gateway, producer and SDK.
import { DefaultChatTransport } from "ai";
import { createElement } from "react";
import { renderToString } from "react-dom/server";
import { expect, onTestFinished, test } from "vitest";
import { createChat } from "../src/ai-sdk/chat.js";
import { useChat } from "../src/ai-sdk/index.js";
import { loadMessages } from "../src/ai-sdk/server.js";
import type { View } from "../src/index.js";
import { calls, finish, LARGE, says, words } from "./ai-sdk/model.js";
import { startWorld, type World } from "./ai-sdk/world.js";
import * as native from "./support/events.js";
import { follow, until } from "./support/sessions.js";

/** Makes the backend accept the next request and sit on it. The result lets it go on. */
function holdBack(world: World): () => void {
  let held: () => void;
  world.intercept = (run) => ((held = run), (world.intercept = undefined), 200);
  return () => held();
}

test("a prompt shows at once and only once, and is posted as the SDK's transport posts it", async () => {
  const world = await startWorld(says("Hello there"));
  const tab = await world.open({ headers: () => ({ a: "1" }), body: { model: "small" } });
  const sending = tab.sendMessage({ id: "u1", text: "Hi" }, { headers: { b: "2" }, body: { mode: "fast" } });
  expect(tab.story()).toBe("submitted: > Hi (sending)");
  await sending;
  await tab.until("ready: > Hi | Hello there");
  const seen = tab.stories.slice(tab.stories.indexOf("submitted: > Hi (sending)"), -1);
  for (const story of seen) expect(story).toMatch(/^(submitted: > Hi( \(sending\))?|streaming: > Hi \| Hello.*)$/);

  world.intercept = () => 200;
  await new DefaultChatTransport({ api: world.api, body: { model: "small" } }).sendMessages({
    chatId: "s",
    messages: [{ id: "u1", role: "user", parts: [{ type: "text", text: "Hi" }] }],
    trigger: "submit-message",
    messageId: undefined,
    abortSignal: undefined,
    body: { mode: "fast" },
  });
  const [ours, theirs] = world.requests;
  expect(ours?.body).toEqual(theirs?.body);
  expect(ours?.headers).toMatchObject({ a: "1", b: "2", "content-type": "application/json" });
});

test("an edit and a regenerate never show the old answer again, nor lose the prompt, in a log that lags", async () => {
  const world = await startWorld(says("One"), says("Two"), says("Three"), says("Four"));
  const [tab, other] = [await world.open(), await world.open()];
  await tab.sendMessage({ id: "u1", text: "Hi" });
  await tab.until("ready: > Hi | One");
  await tab.sendMessage({ text: "More" });
  await tab.until("ready: > Hi | One | > More | Two");

  let release = holdBack(world);
  await tab.regenerate();
  expect(tab.story()).toBe("submitted: > Hi | One | > More");
  // A backend may log the prompt again, and a viewer may see its rewind before that.
  const { id, parts: content } = tab.state().messages[2]!;
  await world.gateway.append("s", { type: "chat/rewind", data: { from: id } });
  await other.until("ready: > Hi | One");
  expect(tab.story()).toBe("submitted: > Hi | One | > More");
  await world.gateway.append("s", { type: "user/message", data: { id, content } });
  release();
  await tab.until("ready: > Hi | One | > More | Three");

  release = holdBack(world);
  await tab.sendMessage({ text: "Bye", messageId: "u1" });
  tab.stories.length = 0;
  expect(tab.story()).toBe("submitted: > Bye (sending)");
  release();
  await Promise.all([tab, other].map(({ until }) => until("ready: > Bye | Four")));
  for (const story of tab.stories) expect(story).toMatch(/^\w+: > Bye( \(sending\)| \| Four)?$/);
  expect(world.model.doStreamCalls.at(-1)?.prompt).toMatchObject([{ content: [{ text: "Bye" }] }]);
});

test("a prompt that is refused stays, marked, until it is sent again or cleared", async () => {
  const world = await startWorld(says("One"), says("Two"));
  const tab = await world.open();
  world.intercept = () => 503;
  await tab.sendMessage({ id: "u1", text: "Hi" });
  expect([tab.story(), tab.state().error?.message]).toEqual(["error: > Hi (failed)", "Too busy"]);
  world.intercept = undefined;
  await tab.regenerate();
  await tab.until("ready: > Hi | One");

  world.intercept = () => 503;
  await tab.sendMessage({ text: "Bye", messageId: "u1" });
  expect(tab.story()).toBe("error: > Bye (failed) | One");
  tab.clearError();
  expect([tab.story(), tab.state().error]).toEqual(["ready: > Hi | One", undefined]);

  await tab.sendMessage({ id: "u2", text: "Mroe" });
  world.intercept = undefined;
  await tab.sendMessage({ text: "More", messageId: "u2" });
  await tab.until("ready: > Hi | One | > More | Two");
});

test("a request that nothing comes of fails, and recovers if it shows after all", async () => {
  const world = await startWorld(says("Late"));
  const tab = await world.open({ timeoutMs: 10 });
  const release = holdBack(world);
  await tab.sendMessage({ text: "Hi" });
  await tab.until("error: > Hi (failed)");
  expect(tab.state().error?.message).toMatch(/did not begin/);
  release();
  await tab.until("ready: > Hi | Late");
});

test("a prompt is found, and has not failed, when its long answer has filled the window of a tab that was away", async () => {
  const paths = Array.from({ length: 8 }, (_, index): [string, string] => [`call-${index}`, "stat"]);
  const world = await startWorld(says("Old"), says("Recent"), calls(...paths), says("Done"));
  const stayed = await world.open();
  await stayed.sendMessage({ text: "One" });
  await stayed.until("ready: > One | Old");
  await stayed.sendMessage({ text: "Two" });
  await stayed.until("ready: > One | Old | > Two | Recent");

  // This tab comes back with no cursor, as it does once its own is of no more use.
  let away: Promise<unknown> = Promise.resolve();
  const fetchOnReturn = async (address: string, init: RequestInit): Promise<Response> => {
    const url = new URL(address);
    url.searchParams.delete("cursor");
    await away;
    return fetch(url, init);
  };
  const tab = await world.open({}, { window: 2, fetch: fetchOnReturn });
  away = expect.poll(stayed.story).toMatch(/^ready.*Done$/);
  tab.reconnect();
  await tab.sendMessage({ text: "Three" });
  await away;
  await expect.poll(tab.story).toMatch(/^ready: .*> Three \| (output-available, ){8}Done$/);
  expect(tab.story()).not.toContain("One");
});

test("a stop waits for its prompt to be logged, and works from another tab too", async () => {
  const world = await startWorld(words("Once upon"), words("Once upon"));
  const [tab, other] = [await world.open(), await world.open()];
  await tab.sendMessage({ text: "Tell" });
  await other.until("streaming: > Tell | Once upon");
  await other.stop();
  await tab.until("ready: > Tell | Once upon");

  const release = holdBack(world);
  await tab.sendMessage({ text: "Again" });
  const stopping = tab.stop();
  await world.gateway.view("s");
  expect(world.requests.at(-1)?.url).toBe("/chat");
  release();
  await stopping;
  await expect.poll(() => tab.state().messages[3]?.metadata.foldgate.outcome).toBe("aborted");
  expect(tab.state().status).toBe("ready");
});

test("a stop does not wait for a prompt that is queued behind the run", async () => {
  const world = await startWorld();
  const tab = await world.open();
  world.intercept = () => 200;
  await world.gateway.append("s", ...native.startTurn("Go"), native.delta("Going"));
  await tab.until("streaming: > Go | Going");
  await tab.sendMessage({ id: "u2", text: "Next" });
  void tab.stop();
  await world.gateway.append("s", { type: "agent/inbox/spliced", data: { inserted: [{ id: "u2", content: "Next" }] } });
  await expect.poll(() => tab.state().messages[1]?.metadata.foldgate.outcome).toBe("aborted");
});

test("a queued prompt shows as queued in every tab, outlasts the timeout, and gives way to its row", async () => {
  const world = await startWorld(words("Going"), says("Next one"));
  const [tab, other] = [await world.open({ timeoutMs: 3000 }), await world.open()];
  await other.sendMessage({ text: "Go" });
  await tab.until("streaming: > Go | Going");
  const waiting: (() => void)[] = [];
  world.intercept = async (run, { messages }) => {
    const { id, parts: content } = messages.at(-1)!;
    await world.producer.append("s", { type: "prompt/queued", data: { id, content } });
    return (waiting.push(run), 200);
  };
  await tab.sendMessage({ id: "u2", text: "Next", files: [{ type: "file", mediaType: "text/plain", url: "data:,a" }] });
  await tab.until("streaming: > Go | Going | > file, Next (queued)");
  await other.until("streaming: > Go | Going | > Next (queued)");
  const queued = tab.state().messages[2];

  await tab.sendMessage({ id: "u3", text: "Lsat" });
  await tab.until("streaming: > Go | Going | > file, Next (queued) | > Lsat (queued)");
  await tab.sendMessage({ messageId: "u3", text: "Last" });
  await other.until("streaming: > Go | Going | > Next (queued) | > Last (queued)");
  await world.producer.append("s", { type: "chat/delete", data: { id: "u3" } });
  await tab.stop();
  // Timers of one length fire in order, so the requests' are over after this one.
  await new Promise((resolve) => setTimeout(resolve, 3000));
  await tab.until("ready: > Go | Going | > file, Next (queued)");
  expect(tab.state().messages[2]).toBe(queued);

  tab.stories.length = 0;
  waiting[0]!();
  for (const { until } of [tab, other]) await until("ready: > Go | Going | > file, Next | Next one");
  for (const story of tab.stories) expect(story.match(/> file, Next/g)).toHaveLength(1);
});

test.each([
  ["at the same moment", true],
  ["before this tab has posted", false],
])("an approval that another tab answers %s is no error, and leaves nothing waiting", async (_, isAutomatic) => {
  const world = await startWorld(calls(["c1", "remove"]), says("Done"), says("Twice"));
  const [first, second] = [await world.open(), await world.open({ sendAutomaticallyWhen: () => isAutomatic })];
  await first.sendMessage({ text: "Tidy" });
  await expect.poll(() => second.state().messages[1]?.metadata.foldgate.outcome).toBe("blocked");
  const [id = ""] = second.approvals();
  const release = isAutomatic ? holdBack(world) : second.sendMessage;
  await second.addToolApprovalResponse({ id, approved: false });
  await first.until("ready: > Tidy | approval-requested");
  await first.addToolApprovalResponse({ id, approved: true });
  await second.until("ready: > Tidy | output-available, Done");

  await release();
  expect(await Promise.all(world.runs)).toEqual(["completed", "completed", ...(isAutomatic ? ["duplicate"] : [])]);
  expect([second.story(), second.state().error]).toEqual(["ready: > Tidy | output-available, Done", undefined]);
});

test("a stop that fails is an error even before the agent begins, and is what a retry sends", async () => {
  const world = await startWorld();
  const routes: string[] = [];
  const tab = await world.open({
    api: "/chat",
    fetch(url) {
      routes.push(url);
      return Promise.resolve(new Response("Too busy", { status: routes.length === 2 ? 503 : 200 }));
    },
  });
  await tab.sendMessage({ id: "u1", text: "Go" });
  await world.gateway.append("s", { type: "user/message", data: { id: "u1", content: "Go" } });
  await tab.stop();
  expect([tab.story(), tab.state().error?.message]).toEqual(["submitted: > Go", "Too busy"]);
  await world.gateway.append("s", { type: "start" }, { type: "text-delta", id: "0", delta: "Going" });
  await tab.until("streaming: > Go | Going");
  await tab.regenerate();
  expect([routes, tab.state().error]).toEqual([["/chat", "/chat/stop", "/chat/stop"], undefined]);
});

test("a request that nothing comes of fails even if the chat was out of sight when its time ran out", async () => {
  const { gateway } = await startWorld();
  const session = follow(gateway.url);
  const chat = createChat(session, "s");
  chat.configure({ session, id: "s", timeoutMs: 1, fetch: () => Promise.resolve(new Response()) });
  await chat.actions.sendMessage({ text: "Hi" });
  // Timers of one length fire in order, so the request's is over after this one.
  await new Promise((resolve) => setTimeout(resolve, 1));
  onTestFinished(chat.subscribe(() => {}));
  await expect.poll(() => chat.getState().error?.message).toMatch(/did not begin/);
});

test("approvals are posted together, and a result that the view cut is not logged again", async () => {
  const world = await startWorld(calls(["c0", "read"], ["c1", "remove"], ["c2", "remove"]), says("Done"));
  const tab = await world.open();
  await tab.sendMessage({ text: "Tidy" });
  await expect.poll(() => tab.state().messages[1]?.metadata.foldgate.outcome).toBe("blocked");
  const [first = "", second = ""] = tab.approvals();
  await tab.addToolApprovalResponse({ id: first, approved: true });
  expect(tab.story()).toBe("ready: > Tidy | output-available, approval-responded, approval-requested");
  expect(world.requests).toHaveLength(1);

  world.intercept = () => 503;
  await tab.addToolApprovalResponse({ id: second, approved: false });
  expect(tab.story()).toBe("error: > Tidy | output-available, approval-requested, approval-requested");
  world.intercept = undefined;
  await tab.regenerate();
  await tab.until("ready: > Tidy | output-available, output-available, output-denied, Done");
  const [, answer] = await loadMessages({ gateway: world.gateway.url, id: "s" });
  expect(answer?.parts[1]).toMatchObject({ output: LARGE });
});

test("a prompt in place of an answer cancels the approval, and the model gets a whole history", async () => {
  const world = await startWorld(calls(["c1", "remove"]), says("Fine"));
  const tab = await world.open();
  await tab.sendMessage({ text: "Tidy" });
  await tab.until("ready: > Tidy | approval-requested");
  await tab.sendMessage({ text: "No" });
  await tab.until("ready: > Tidy | output-error, data-foldgate-approval | > No | Fine");
});

test("an answer streams while a question from an earlier one is still open", async () => {
  const world = await startWorld(calls(["c1", "remove"]));
  const tab = await world.open();
  await tab.sendMessage({ text: "Tidy" });
  await expect.poll(() => tab.state().messages[1]?.metadata.foldgate.outcome).toBe("blocked");
  await world.gateway.append("s", native.prompt("No"), { type: "start" }, { type: "text-delta", id: "0", delta: "OK" });
  await tab.until("streaming: > Tidy | approval-requested | > No | OK");
});

test("a result from the browser reaches the log and the model", async () => {
  const world = await startWorld(calls(["c1", "locate"]), says("Nice"));
  const tab = await world.open();
  await tab.sendMessage({ text: "Where?" });
  await tab.until("ready: > Where? | input-available");
  await tab.addToolOutput({ tool: "locate", toolCallId: "c1", output: "Oslo" });
  expect(tab.story()).toMatch(/output-available/);
  await tab.until("ready: > Where? | output-available, Nice");
  expect(world.model.doStreamCalls[1]?.prompt.at(-1)).toMatchObject({ content: [{ output: { value: "Oslo" } }] });
});

test("a result that is given while the agent still works is posted when it has ended", async () => {
  const world = await startWorld();
  const tab = await world.open();
  world.intercept = () => 200;
  const call = { type: "tool-input-available", toolCallId: "c1", toolName: "locate", input: {} };
  await world.gateway.append("s", { type: "start", messageId: "m1" }, call);
  await tab.until("streaming: input-available");
  await tab.addToolOutput({ toolCallId: "c1", state: "output-error", errorText: "No signal" });
  expect([tab.story(), world.requests]).toEqual(["streaming: output-error", []]);
  await world.gateway.append("s", { type: "finish" });
  await expect.poll(() => world.requests[0]?.body).toMatchObject({ messageId: "m1" });
});

test("an agent that asks in the middle of its turn is answered, and goes on", async () => {
  const world = await startWorld();
  const tab = await world.open();
  world.intercept = () => 200;
  await world.gateway.append("s", ...native.startTurn("Go"), native.toolCall("shell", "{}"), native.askApproval("OK?"));
  await tab.until("ready: > Go | approval-requested");
  await tab.addToolApprovalResponse({ id: "a1", approved: true });
  expect([tab.story(), world.requests.length]).toEqual(["submitted: > Go | approval-responded", 1]);
  await world.gateway.append("s", { type: "approval/decided", data: { id: "a1", outcome: "approved" } });
  await tab.until("streaming: > Go | approval-responded");
});

test("a question that the open turn waits for can be answered after a steering prompt", async () => {
  const world = await startWorld();
  const tab = await world.open();
  world.intercept = () => 200;
  await world.gateway.append("s", ...native.startTurn("Go"), native.toolCall("shell", "{}"), native.askApproval("OK?"));
  await tab.until("ready: > Go | approval-requested");
  await tab.sendMessage({ id: "u2", text: "Gently" });
  await world.gateway.append("s", { type: "steering/message", data: { id: "u2", content: "Gently" } });
  await expect.poll(tab.story).toMatch(/> Gently$/);
  await tab.addToolApprovalResponse({ id: "a1", approved: true });
  expect(world.requests[1]?.body.messages.at(-1)?.parts.at(-1)).toMatchObject({ state: "approval-responded" });
  await world.gateway.append("s", { type: "approval/decided", data: { id: "a1", outcome: "approved" } });
  await world.gateway.append("s", native.delta("Done"));
  await tab.until("streaming: > Go | approval-responded | > Gently | Done");
});

test("a run that fails is an error in every tab, until it is cleared or answered again", async () => {
  const world = await startWorld([{ type: "error", error: "Overloaded" }, ...finish("error")], says("Hello"));
  const [tab, other] = [await world.open(), await world.open()];
  await tab.sendMessage({ text: "Hi" });
  await other.until("error: > Hi | data-foldgate-notice");
  expect(other.state().error?.cause).toMatchObject({ code: "error" });
  other.clearError();
  expect(other.story()).toBe("ready: > Hi | data-foldgate-notice");
  await other.regenerate();
  await tab.until("ready: > Hi | Hello");
});

test.each([
  ["has a file that was cut", 50],
  ["is before the window", 2],
])("a regenerate leaves a prompt alone that %s", async (_, window) => {
  const world = await startWorld(says("One"), says("Two"));
  const tab = await world.open();
  const file = { type: "file" as const, mediaType: "text/plain", url: `data:text/plain;base64,${LARGE}` };
  await tab.sendMessage({ files: [file] });
  await tab.until("ready: > file | One");
  const later = await world.open({}, { window });
  await later.regenerate();
  await tab.until("ready: > file | Two");
  await expect.poll(later.story).toMatch(/^ready:.* Two$/);
  expect((await loadMessages({ gateway: world.gateway.url, id: "s" }))[0]?.parts).toEqual([file]);
});

test("a server renders the view that it was given, even if the session has moved on", async () => {
  const { gateway } = await startWorld();
  await gateway.append("s", native.prompt("Hi"));
  const initial = (await (await fetch(`${gateway.url}/v1/sessions/s/view`)).json()) as View;
  const session = follow(gateway.url, { initial });
  await gateway.append("s", native.prompt("More"));
  await until(session, { position: 2 });
  const Count = (): number => useChat({ session, id: "s" }).messages.length;
  expect(renderToString(createElement(Count))).toBe("1");
});

test("a wrong argument rejects with its cause, and posts nothing", async () => {
  const world = await startWorld();
  const tab = await world.open();
  await expect(tab.regenerate()).rejects.toThrow("no message to answer again");
  await world.gateway.append("s", native.prompt("Hi"), { type: "start", messageId: "m1" }, { type: "finish" });
  await tab.until("ready: > Hi | ");
  await expect(tab.sendMessage({ text: "" })).rejects.toThrow("needs text or a file");
  await expect(tab.sendMessage({ text: "A", messageId: "nope" })).rejects.toThrow("no message nope");
  await expect(tab.sendMessage({ text: "A", messageId: "m1" })).rejects.toThrow("not a prompt");
  await expect(tab.sendMessage({ text: "A", messageId: tab.state().messages[0]?.id })).rejects.toThrow(
    "no id of its own",
  );
  expect(world.requests).toEqual([]);
});
