// The whole product, in Chromium.
import type { Browser, BrowserContext, Locator, Page, Route } from "playwright-core";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { launchChromium } from "../../../clients/typescript/tests/support/browser.js";
import { freePort } from "../../../clients/typescript/tests/support/ports.js";
import { FOLDGATE_BIN } from "../../../clients/typescript/tests/support/servers.js";
import { type App, deploy, launchApp } from "./deployment.js";

let browser: Browser;
/** The app as its one command starts it, with no Redis. That command also builds it for the other tests. */
let plain: App;

beforeAll(async () => {
  plain = await launchApp("./start", [], { FOLDGATE_BIN, GATEWAY_PORT: `${await freePort()}` });
  browser = await launchChromium();
}, 300_000);
afterAll(() => Promise.all([plain?.stop(), browser?.close()]));

/** A browser profile, which is one user. It says yes to each dialog, and an uncaught error fails its test. */
async function newUser(width = 1200): Promise<BrowserContext> {
  const user = await browser.newContext({ viewport: { width, height: 760 } });
  const errors: unknown[] = [];
  user.on("weberror", (error) => errors.push(error.error()));
  user.on("dialog", (dialog) => void (dialog.type() === "confirm" ? dialog.accept() : errors.push(dialog.message())));
  onTestFinished(async () => {
    await user.close();
    expect(errors).toEqual([]);
  });
  return user;
}

async function open(user: BrowserContext, url: string): Promise<Page> {
  const page = await user.newPage();
  await page.goto(url);
  return page;
}

const button = (page: Page, name: string): Locator => page.getByRole("button", { name, exact: true }).last();
const lastAnswer = (page: Page): Locator => page.locator(".answer").last();
const prompts = (page: Page): Promise<string[]> => page.locator(".prompt p").allTextContents();
const sidebar = (page: Page): Promise<string[]> => page.locator("nav a").allTextContents();
const counted = async (page: Page): Promise<number[]> =>
  (await lastAnswer(page).locator("p").allTextContents()).join().match(/\d+/g)?.map(Number) ?? [];

async function send(page: Page, text: string): Promise<void> {
  await page.getByLabel("Message", { exact: true }).fill(text);
  await button(page, "Send").click();
}

/** Waits until the last answer has ended, and has this text. */
async function answered(page: Page, text: string | RegExp): Promise<void> {
  await page.locator("[role=log][aria-busy=false] > .answer:last-child", { hasText: text }).waitFor();
}

async function idOf(page: Page): Promise<string> {
  const { user } = (await (await page.request.get(new URL("/api/me", page.url()).href)).json()) as { user: string };
  return `${user}:${new URL(page.url()).hash.slice(1)}`;
}

test("one command gives a chat that works on a phone, with no Redis", async () => {
  const page = await open(await newUser(390), plain.url);
  await button(page, "What is the weather in Bergen?").click();
  await answered(page, "14 °C");
  await send(page, `<b>${"long".repeat(60)}</b>`);
  await answered(page, "<b>long");
  expect(await page.evaluate(() => document.querySelector(".scroller")!.scrollWidth)).toBeLessThanOrEqual(390);
  await button(page, "Chats").click();
  await button(page, "Delete What is the weather in Bergen?").click();
  await expect.poll(() => sidebar(page)).toEqual([]);
});

test("nobody can read, write, stop or delete another user's conversation, and a bad body is named", async () => {
  const page = await open(await newUser(), plain.url);
  await send(page, "Mine");
  await answered(page, "“Mine”");
  const [id, { request }] = [await idOf(page), await newUser()];
  const { gateway } = (await (await request.get(`${plain.url}/api/me`)).json()) as { gateway: string };
  const headers = { authorization: `Bearer ${await (await request.get(`${plain.url}/api/token`)).text()}` };
  const messages = [{ id: "u", role: "user", parts: [{ type: "text", text: "Theirs" }] }];
  const responses = [
    await request.get(`${gateway}/v1/sessions/${id}/view`, { headers }),
    await request.post(`${plain.url}/api/chat`, { data: { id, messages } }),
    await request.post(`${plain.url}/api/chat/stop`, { data: { id } }),
    await request.post(`${plain.url}/api/chat/switch`, { data: { id, version: "1" } }),
    await request.delete(`${plain.url}/api/chat/${id}`),
  ];
  expect(responses.map((response) => response.status())).toEqual([403, 403, 403, 403, 403]);
  const bad = await page.request.post(`${plain.url}/api/chat`, { data: { id, messages: [] } });
  expect([bad.status(), await bad.text()]).toEqual([400, expect.stringContaining("messages")]);
});

test("two tabs on one connection stay in step through a stop, approvals, a regenerate, an edit, a switch and a delete", async () => {
  const app = await deploy();
  const user = await newUser();
  const one = await open(user, app.url);
  await one.getByLabel("Message").waitFor();
  const two = await open(user, one.url());
  const inBoth = (check: (page: Page) => Promise<unknown>): Promise<unknown> => Promise.all([one, two].map(check));

  await send(one, "Count to 9000");
  await inBoth((page) => expect.poll(() => sidebar(page)).toEqual(["Count to 9000Writing"]));
  const { length } = await counted(two);
  await expect.poll(async () => (await counted(two)).length).toBeGreaterThan(length);
  // Tokens change every ten minutes. Tabs that opened on each side of that moment are joined by a reload.
  if (app.streams() > 1) await inBoth((page) => page.reload());
  await expect.poll(app.streams).toBe(1);
  await button(two, "Stop").click();
  await inBoth((page) => answered(page, /^1, 2.*Stopped/));
  expect(await counted(one)).toEqual(await counted(two));

  await send(one, "Email the team");
  await inBoth((page) => expect.poll(() => sidebar(page)).toEqual(["Count to 9000Needs you"]));
  await button(two, "Deny").click();
  await inBoth((page) => answered(page, /Denied.*I have not done that/s));
  await button(one, "Regenerate").click();
  await button(one, "Approve").click();
  await inBoth((page) => answered(page, /Done.*sentTo.*on its way/s));
  expect([await two.locator(".answer").count(), await two.getByText("Denied").count()]).toEqual([2, 0]);

  await button(two, "Edit").click();
  await two.getByLabel("Edited message").fill("Hello");
  await button(two, "Save").click();
  await inBoth((page) => answered(page, "from the log: “Count to 9000”, “Hello”."));
  expect(await prompts(one)).toEqual(["Count to 9000", "Hello"]);
  await button(one, "Previous version").click();
  await inBoth((page) => answered(page, /on its way.*2 \/ 2/s));
  await two.locator(".prompt").getByLabel("Next version").click();
  await inBoth((page) => answered(page, "“Hello”"));

  // The second conversation is deleted while its worker still writes.
  await button(two, "New chat").click();
  await two.getByText("What can I do for you?").waitFor();
  await send(two, "Count to 8000");
  const id = await idOf(two);
  await expect.poll(() => sidebar(one)).toEqual(["Count to 8000Writing", "Count to 9000"]);
  await button(one, "Delete Count to 8000").click();
  await inBoth((page) => expect.poll(() => sidebar(page)).toEqual(["Count to 9000"]));
  await two.getByText("What can I do for you?").waitFor();
  await expect.poll(() => [app.redis.cli("XLEN", `agent:${id}:events`), app.archived(id)]).toEqual(["0", []]);

  // The tab that held the connection closes, and the other takes it over.
  await one.close();
  await two.getByRole("link", { name: "Count to 9000" }).click();
  await answered(two, "“Hello”");
});

test.each([
  ["with Redis", deploy],
  ["without", () => plain],
])("an approval that two tabs give at once, or that comes again late, is acted on once, %s", async (_, start) => {
  const [app, user] = [await start(), await newUser()];
  const printed = (text: string): number => app.output().split(text).length - 1;
  const emailsBefore = printed("Pretending to email");
  const one = await open(user, app.url);
  await send(one, "Email the team");
  await answered(one, "Needs approval");
  const [two, id] = [await open(user, one.url()), await idOf(one)];
  const held: Route[] = [];
  await user.route("**/api/chat", (route) => void held.push(route));
  for (const page of [one, two]) await button(page, "Approve").click();
  await expect.poll(() => held.length).toBe(2);
  await Promise.all(held.map((route) => route.continue()));
  for (const page of [one, two]) await answered(page, /Done.*sentTo.*on its way/s);

  const late = await user.request.post(`${app.url}/api/chat`, { data: held[0]!.request().postDataJSON() as object });
  expect(late.status()).toBe(202);
  await user.unrouteAll();
  await send(one, "Thanks");
  await answered(one, "“Thanks”");
  // One run for each prompt, and one for the approval.
  expect([printed(`is answering ${id}`), printed("Pretending to email") - emailsBefore]).toEqual([3, 1]);
  for (const page of [one, two]) expect(await page.getByRole("alert").count()).toBe(0);
});

test("an answer outlives both gateways, and a killed worker's is noticed and asked for again", async () => {
  const app = await deploy();
  const page = await open(await newUser(), app.url);
  await send(page, "Count to 9000");
  await lastAnswer(page).waitFor();
  await app.restartGateways();
  const { length } = await counted(page);
  await expect.poll(async () => (await counted(page)).length).toBeGreaterThan(length + 5);
  const numbers = await counted(page);
  expect(numbers).toEqual(numbers.map((_, index) => index + 1));

  const workers = (): number[] =>
    [...app.output().matchAll(/Worker (\d+) is answering/g)].map(([, pid]) => Number(pid));
  const [killed] = workers();
  process.kill(killed!, "SIGKILL");
  await page.getByText("The worker has stopped responding.").waitFor();
  await expect.poll(() => sidebar(page)).toEqual(["Count to 9000Stalled"]);
  await button(page, "Try again").click();
  await expect.poll(() => sidebar(page)).toEqual(["Count to 9000Writing"]);
  await expect.poll(() => page.getByRole("alert").count()).toBe(0);
  await button(page, "Stop").click();
  await answered(page, "Stopped");
  expect([await prompts(page), await page.locator(".answer").count()]).toEqual([["Count to 9000"], 1]);
  expect(workers()).toEqual([killed, expect.not.toBeOneOf([killed])]);
});

test("a conversation that has moved to the archive reopens and goes on, and a delete removes it there", async () => {
  const app = await deploy();
  const user = await newUser();
  const first = await open(user, app.url);
  await send(first, "Remember me");
  await answered(first, "“Remember me”");
  await send(first, "Email the team");
  await answered(first, "Needs approval");
  const id = await idOf(first);
  await first.close();
  // A quiet log leaves only its last entry in Redis.
  await expect.poll(() => app.redis.cli("XLEN", `agent:${id}:events`)).toBe("1");
  expect(app.archived(id)).not.toEqual([]);
  await app.restartGateways();

  const page = await open(user, app.url);
  await page.getByRole("link", { name: "Remember me Needs you" }).click();
  await button(page, "Approve").click();
  await answered(page, "on its way");
  await send(page, "And now?");
  await answered(page, "from the log: “Remember me”, “Email the team”, “And now?”.");

  await button(page, "Delete Remember me").click();
  await expect.poll(() => sidebar(page)).toEqual([]);
  await expect.poll(() => app.archived(id)).toEqual([]);
});
