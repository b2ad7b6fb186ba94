// The life of a page: the back/forward cache, hidden tabs, and tabs that share a connection.
import type { Browser, BrowserContext, Page } from "playwright-core";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { launchChromium } from "./support/browser.js";
import { delta, prompt, startTurn } from "./support/events.js";
import { type Gateway, mintToken, startGateway, startRedis } from "./support/servers.js";
import { bundle, type Site, startSite } from "./support/site.js";

const script = bundle("following-app.ts");
const TEN = Array.from({ length: 10 }, (_, index) => `s${index}`);
const WAYS: Record<string, string>[] = [{}, { shareTabs: "" }];
let browser: Browser;
beforeAll(async () => void (browser = await launchChromium({ backForwardCache: true })));
afterAll(() => browser.close());

async function newProfile(): Promise<BrowserContext> {
  const profile = await browser.newContext();
  const errors: Error[] = [];
  profile.on("weberror", (error) => errors.push(error.error()));
  onTestFinished(async () => {
    await profile.close();
    expect(errors).toEqual([]);
  });
  return profile;
}

async function openTab(profile: BrowserContext, address: string): Promise<Page> {
  const page = await profile.newPage();
  await page.goto(address);
  return page;
}

/** Playwright loses track of a page that returns from the cache, so this asks the browser itself. */
async function evaluate(page: Page, expression: string): Promise<unknown> {
  const devtools = await page.context().newCDPSession(page);
  const { result } = await devtools.send("Runtime.evaluate", { expression, returnByValue: true });
  await devtools.detach();
  return result.value;
}

const shown = (page: Page): Promise<unknown> =>
  evaluate(page, 'JSON.parse(document.querySelector("main").textContent)');

async function expectCurrent(page: Page, gateway: Gateway, id: string): Promise<void> {
  await expect.poll(() => shown(page)).toMatchObject({ connection: "live", nodes: await gateway.view(id) });
}

async function metric({ url }: Gateway, name: string): Promise<number> {
  return Number(new RegExp(`^${name} (.+)`, "m").exec(await (await fetch(`${url}/metrics`)).text())?.[1]);
}

test.each(WAYS)("ten sessions open in turn, and Back resumes from the cache: %o", async (way) => {
  const { gateway, address } = await startSite(script);
  const page = await (await newProfile()).newPage();
  for (const id of TEN) {
    await gateway.append(id, prompt(id));
    await page.goto(address({ id, ...way }));
    await expectCurrent(page, gateway, id);
  }
  await expect.poll(() => metric(gateway, "foldgate_viewers")).toBe(1);

  await gateway.append("s8", prompt("While it was away"));
  await page.evaluate(() => history.back());
  await expectCurrent(page, gateway, "s8");
  const seen = (await evaluate(page, "seen")) as string[];
  expect(seen.filter((event) => event === "snapshot" || event === "restored")).toEqual(["snapshot", "restored"]);
});

async function openTabs({ gateway, address }: Site, ids: string[]): Promise<Page[]> {
  const profile = await newProfile();
  const tabs = [];
  for (const id of ids) {
    await gateway.append(id, ...startTurn(id));
    tabs.push(await openTab(profile, address({ id, shareTabs: "" })));
    await expectCurrent(tabs.at(-1)!, gateway, id);
  }
  return tabs;
}

test("ten tabs share one connection, which passes on as they close, while text streams", async () => {
  const site = await startSite(script);
  const { gateway } = site;
  const tabs = await openTabs(site, TEN);

  let isStreaming = true;
  const streaming = (async () => {
    for (let word = 0; isStreaming && word < 5000; word++)
      await gateway.append(TEN[5 + (word % 5)]!, delta(`${word} `));
  })();
  for (const tab of tabs.slice(0, 5)) await tab.close();
  isStreaming = false;
  await streaming;

  for (const index of [5, 6, 7, 8, 9]) {
    await expectCurrent(tabs[index]!, gateway, TEN[index]!);
    expect(await evaluate(tabs[index]!, "seen.filter((event) => event === 'snapshot').length")).toBe(1);
  }
  await expect.poll(() => metric(gateway, "foldgate_viewers")).toBe(5);
});

test("a leading tab that freezes is replaced, and catches up when it thaws", async () => {
  const site = await startSite(script);
  const { gateway } = site;
  const [leader, follower] = (await openTabs(site, ["a", "b"])) as [Page, Page];
  const devtools = await leader.context().newCDPSession(leader);
  await devtools.send("Debugger.enable");
  await devtools.send("Debugger.pause");
  for (const id of ["a", "b"]) await gateway.append(id, delta("Unheard "));

  await follower.evaluate(() => document.dispatchEvent(new Event("visibilitychange", { bubbles: true })));
  await expectCurrent(follower, gateway, "b");
  await devtools.send("Debugger.resume");
  for (const id of ["a", "b"]) await gateway.append(id, delta("and heard"));
  await expectCurrent(leader, gateway, "a");
  await expectCurrent(follower, gateway, "b");
});

test("tabs come back together after the gateway is killed", async () => {
  const redis = await startRedis();
  const args = ["serve", "--redis-url", redis.url];
  const site = await startSite(script, { args });
  const tabs = await openTabs(site, ["a", "b"]);
  await site.gateway.kill();
  for (const tab of tabs) await expect.poll(() => shown(tab)).toMatchObject({ failure: { reason: "network" } });
  redis.append("b", delta("Meanwhile"));
  const env = { FOLDGATE_CORS_ORIGINS: new URL(site.address()).origin, FOLDGATE_NO_AUTH_ALL_ROUTES: "true" };
  const gateway = await startGateway({ args, env, port: site.gateway.port });
  await expectCurrent(tabs[0]!, gateway, "a");
  await expectCurrent(tabs[1]!, gateway, "b");
});

const env = { FOLDGATE_AUTH_SECRET: "a secret of at least thirty-two bytes", FOLDGATE_NO_AUTH_ALL_ROUTES: "false" };
const mint = (...flags: string[]): string => mintToken(flags, env);

test("a tab never reads with another tab's token", async () => {
  const ann = mint("--session", "ann:*", "--publish");
  const { gateway, address } = await startSite(script, { env, token: ann });
  await gateway.append("ann:1", prompt("Private"));
  const profile = await newProfile();
  await expectCurrent(await openTab(profile, address({ id: "ann:1", token: ann, shareTabs: "" })), gateway, "ann:1");

  const bob = await openTab(profile, address({ id: "ann:1", token: mint("--session", "bob:*"), shareTabs: "" }));
  await expect.poll(() => shown(bob)).toMatchObject({ refusal: { status: 403 }, nodes: [] });
});

/** Playwright keeps every page visible, so this does to the page what hiding does. */
function setHidden(page: Page, hidden: boolean): Promise<void> {
  return page.evaluate((hidden) => {
    Object.defineProperty(document, "hidden", { value: hidden, configurable: true });
    window.requestAnimationFrame = () => 1;
    document.dispatchEvent(new Event("visibilitychange", { bubbles: true }));
  }, hidden);
}

test("a hidden tab, which gets no animation frames, hears of changes", async () => {
  const { gateway, address } = await startSite(script);
  const page = await openTab(await newProfile(), address({ id: "s" }));
  await expectCurrent(page, gateway, "s");
  await setHidden(page, true);
  await gateway.append("s", prompt("Anybody there?"));
  await expectCurrent(page, gateway, "s");
});

test.each(WAYS)("pauseWhenHidden lets go of the stream, and resumes: %o", async (way) => {
  const { gateway, address } = await startSite(script);
  const page = await openTab(await newProfile(), address({ id: "s", pauseWhenHidden: "", ...way }));
  await expectCurrent(page, gateway, "s");
  await setHidden(page, true);
  await expect.poll(() => shown(page)).toMatchObject({ connection: "idle" });
  await expect.poll(() => metric(gateway, "foldgate_viewers")).toBe(0);
  await gateway.append("s", prompt("Anybody there?"));
  await setHidden(page, false);
  await expectCurrent(page, gateway, "s");
});
