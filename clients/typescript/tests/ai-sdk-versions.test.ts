// `useChat`'s versions and switches, on a real gateway and a backend with the AI SDK.
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { aiSdkRequest } from "../../../producers/node/src/index.js";
import { calls, says, words } from "./ai-sdk/model.js";
import { startTwoModels } from "./ai-sdk/two-models.js";
import { startWorld, type Tab, type World } from "./ai-sdk/world.js";

/** Each message's place among its versions, as a picker shows it. */
function places(tab: Tab): string {
  const lists = tab.state().messages.map(({ metadata }) => metadata.foldgate.versions);
  return lists.map((list) => (list ? `${list.shown + 1}/${list.ids.length}` : "-")).join(" ");
}

const versionAt = (tab: Tab, message: number, nth: number): string =>
  tab.state().messages[message]!.metadata.foldgate.versions!.ids[nth]!;

/** The texts of the model's last request. */
function asked({ model }: World): string[] {
  const { prompt } = model.doStreamCalls.at(-1)!;
  return prompt.flatMap(({ content }) => [content].flat().map((part) => (part as { text: string }).text));
}

/** A chat whose first answer was followed by an exchange, and then regenerated. */
async function startRegenerated(...steps: Parameters<typeof startWorld>): Promise<[World, Tab]> {
  const world = await startWorld(says("One."), says("More."), says("Two."), ...steps);
  const tab = await world.open();
  await tab.sendMessage({ text: "Hi" });
  await tab.until("ready: > Hi | One.");
  await tab.sendMessage({ text: "And?" });
  await tab.until(FIRST);
  expect(places(tab)).toBe("- - - -");
  await tab.regenerate({ messageId: tab.state().messages[1]!.id });
  await tab.until(SECOND);
  return [world, tab];
}

const FIRST = "ready: > Hi | One. | > And? | More.";
const SECOND = "ready: > Hi | Two.";

test("a switch brings back all that followed an answer, in every tab, and the model goes on from there", async () => {
  const [world, tab] = await startRegenerated(says("Last."));
  const other = await world.open();
  expect([places(tab), places(other)]).toEqual(["- 2/2", "- 2/2"]);
  const version = versionAt(tab, 1, 0);
  await tab.switchTo(version, { body: { page: 1 } });
  expect([tab.story(), places(tab)]).toEqual([FIRST, "- 1/2 - -"]);
  expect(world.requests.at(-1)).toMatchObject({ url: "/chat/switch", body: { id: "s", version, page: 1 } });
  await other.until(FIRST);

  const [, answer] = other.state().messages;
  await other.sendMessage({ text: "Go on" });
  await other.until(`${FIRST} | > Go on | Last.`);
  expect(asked(world)).toEqual(["Hi", "One.", "And?", "More.", "Go on"]);
  expect(places(other)).toBe("- 1/2 - - - -");
  expect(other.state().messages[1]).toBe(answer);
  await other.switchTo(versionAt(other, 1, 1));
  await tab.until(SECOND);
});

test("an edit is a version of the prompt, which keeps its own answers, and either can be made after a switch", async () => {
  const [world, tab] = await startRegenerated(says("Three."), says("Four."), says("Five."));
  const messageId = tab.state().messages[0]!.id;
  await tab.sendMessage({ text: "Hey", messageId });
  await tab.until("ready: > Hey | Three.");
  expect(places(tab)).toBe("2/2 -");
  await tab.switchTo(versionAt(tab, 0, 0));
  expect([tab.story(), places(tab)]).toEqual([SECOND, "1/2 2/2"]);

  await tab.regenerate();
  await tab.until("ready: > Hi | Four.");
  expect([asked(world), places(tab)]).toEqual([["Hi"], "1/2 3/3"]);
  await tab.sendMessage({ text: "Ho", messageId });
  await tab.until("ready: > Ho | Five.");
  expect([asked(world), places(tab)]).toEqual([["Ho"], "3/3 -"]);
  await tab.switchTo(versionAt(tab, 0, 1));
  expect([tab.story(), places(tab)]).toEqual(["ready: > Hey | Three.", "2/3 -"]);
});

test("a switch waits for a regenerate that is on its way, and aborts its agent", async () => {
  const [world, tab] = await startRegenerated(words("Never ending").slice(0, -1));
  const version = versionAt(tab, 1, 1);
  world.intercept = (run) => (void sleep(200).then(run), 200);
  await tab.regenerate();
  await tab.switchTo(version);
  expect([world.runs.length, await world.runs.at(-1)]).toEqual([4, "aborted"]);
  // The stopped answer is a version only if it had begun.
  expect([tab.story(), places(tab)]).toEqual([SECOND, expect.stringMatching(/^- 2\/[23]$/)]);
});

test("a request waits for a switch that is on its way, and is for the version that it shows", async () => {
  const [world, tab] = await startRegenerated(says("Again."));
  world.interceptSwitch = () => sleep(200, undefined);
  const version = versionAt(tab, 1, 0);
  await Promise.all([tab.switchTo(version), tab.switchTo(version), tab.regenerate()]);
  await tab.until("ready: > Hi | One. | > And? | Again.");
  expect([asked(world), places(tab)]).toEqual([["Hi", "One.", "And?"], "- 1/2 - 2/2"]);
  expect(world.requests.filter(({ url }) => url === "/chat/switch")).toHaveLength(1);
});

test("a switch that is turned down, or never shows, is an error that can be tried again", async () => {
  const [world] = await startRegenerated();
  const tab = await world.open({ timeoutMs: 300 });
  await expect(tab.switchTo("nothing")).rejects.toThrow("The chat has no version nothing.");
  world.interceptSwitch = () => 503;
  await tab.switchTo(versionAt(tab, 1, 0));
  expect([tab.story(), tab.state().error?.message]).toEqual(["error: > Hi | Two.", "Too busy"]);
  world.interceptSwitch = () => 200;
  await tab.regenerate();
  expect(tab.state().error?.message).toBe("The version did not show within 0.3 s.");
  world.interceptSwitch = undefined;
  await tab.regenerate();
  await tab.until(FIRST);
});

test("another tab's switch takes a failed edit away, and leaves a failed prompt until this tab's own", async () => {
  const [world, tab] = await startRegenerated();
  const other = await world.open();
  await tab.switchTo(versionAt(tab, 1, 0));
  await other.until(FIRST);
  world.intercept = () => 503;
  await tab.sendMessage({ text: "Or?", messageId: tab.state().messages[2]!.id });
  await tab.until("error: > Hi | One. | > Or? (failed) | More.");
  await other.switchTo(versionAt(other, 1, 1));
  await tab.until(SECOND);

  await tab.sendMessage({ text: "New" });
  await other.switchTo(versionAt(other, 1, 0));
  await tab.until("error: > Hi | One. | > And? | More. | > New (failed)");
  await tab.switchTo(versionAt(tab, 1, 1));
  expect(tab.story()).toBe(SECOND);
});

test.each([
  ["a regenerate", (tab: Tab) => tab.regenerate(), 1, SECOND],
  ["a prompt", (tab: Tab) => tab.sendMessage({ text: "New" }), 0, FIRST],
])("%s that was answered and set aside between two frames leaves nothing behind", async (_, request, nth, story) => {
  const [world, tab] = await startRegenerated();
  const version = versionAt(tab, 1, nth);
  world.intercept = () => 200;
  await request(tab);
  const run = [{ type: "start", messageId: "a" }, { type: "text-delta", id: "0", delta: "Unseen" }, { type: "finish" }];
  const { body } = world.requests.at(-1)!;
  await world.gateway.append("s", ...aiSdkRequest(body), ...run, { type: "chat/switch", data: { version } });
  await tab.until(story);
});

test("an approval that was set aside can't be answered any more, and the chat goes on past it", async () => {
  const world = await startWorld(calls(["c1", "remove"]), says("No need."), says("Fine."));
  const tab = await world.open();
  await tab.sendMessage({ text: "Tidy" });
  await tab.until("ready: > Tidy | approval-requested");
  await tab.regenerate();
  await tab.until("ready: > Tidy | No need.");
  await tab.switchTo(versionAt(tab, 1, 0));
  expect([places(tab), tab.approvals()]).toEqual(["- 1/2", []]);
  await tab.sendMessage({ text: "Well?" });
  await expect.poll(tab.story).toMatch(/^ready: > Tidy \| output-.* \| > Well\? \| Fine\.$/);
});

test("answers side by side are one version, which the first of them lists", async () => {
  const tab = await (await startTwoModels([says("A1"), says("A2")], [says("B1"), says("B2")])).open();
  await tab.sendMessage({ text: "Hi" });
  await tab.until("ready: > Hi | a: A1 | b: B1");
  await tab.regenerate();
  await tab.until("ready: > Hi | a: A2 | b: B2");
  expect(places(tab)).toBe("- 2/2 -");
  await tab.switchTo(versionAt(tab, 1, 0));
  expect([tab.story(), places(tab)]).toEqual(["ready: > Hi | a: A1 | b: B1", "- 1/2 -"]);
});

test("an open tab switches and regenerates after a purge, and so does one on a copy", async () => {
  const [world, tab] = await startRegenerated(says("Three."), says("Forked."));
  const version = versionAt(tab, 1, 0);
  await Promise.all(world.runs);
  await world.producer.purge("s");
  await tab.switchTo(version);
  expect([tab.story(), places(tab)]).toEqual([FIRST, "- 1/2 - -"]);
  await tab.regenerate();
  await tab.until("ready: > Hi | One. | > And? | Three.");
  expect([asked(world), places(tab)]).toEqual([["Hi", "One.", "And?"], "- 1/2 - 2/2"]);

  await world.producer.copy("s", { to: "fork", through: tab.state().messages[1]!.id });
  const fork = await world.open({}, { id: "fork" });
  expect([fork.story(), places(fork)]).toEqual(["ready: > Hi | One.", "- -"]);
  await fork.regenerate();
  await fork.until("ready: > Hi | Forked.");
  await fork.switchTo(versionAt(fork, 1, 0));
  expect([fork.story(), places(fork), places(tab)]).toEqual(["ready: > Hi | One.", "- 1/2", "- 1/2 - 2/2"]);
});
