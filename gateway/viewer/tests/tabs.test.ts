// Over HTTP/1.1 a browser has six connections to a host, for all its tabs and the pages in its back/forward cache.
import type { Browser, BrowserContext, Page } from "playwright-core";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { launchChromium, listed, openSession, prompt, rows, SECRET, sign, startGateway } from "./support.js";

const EIGHT = Array.from({ length: 8 }, (_, index) => `s${index}`);
let browser: Browser;
beforeAll(async () => void (browser = await launchChromium({ backForwardCache: true })));
afterAll(() => browser.close());

async function newProfile(): Promise<BrowserContext> {
  const profile = await browser.newContext();
  onTestFinished(() => profile.close());
  return profile;
}

/** Goes back to a page that must come from the cache, and gives its text: as it first shows, and from then on. */
async function goBackToCached(page: Page): Promise<{ atFirst: unknown; now: () => Promise<unknown> }> {
  await page.evaluate(() => history.back());
  // Playwright loses track of a page that returns from the cache, so this asks the browser itself.
  const devtools = await page.context().newCDPSession(page);
  const read = async (expression: string): Promise<unknown> =>
    (await devtools.send("Runtime.evaluate", { expression })).result.value;
  await expect.poll(() => read("window.textOnReturn")).toBeTypeOf("string");
  return { atFirst: await read("textOnReturn"), now: () => read("document.body.innerText") };
}

async function newCachingPage(): Promise<Page> {
  const page = await (await newProfile()).newPage();
  await page.addInitScript(
    'addEventListener("pageshow", ({ persisted }) => persisted && (window.textOnReturn = document.body.innerText))',
  );
  return page;
}

test("eight sessions open in turn as pages, and Back to a cached one goes live again", async () => {
  const gateway = await startGateway();
  const page = await newCachingPage();
  for (const id of EIGHT) {
    await gateway.append(id, prompt(`In ${id}`));
    await openSession(page, gateway.url, `session=${id}`);
    expect(await rows(page, "user")).toEqual([`In ${id}`]);
  }
  // One session and two lists: the cached pages hold nothing.
  await expect.poll(async () => (await fetch(`${gateway.url}/metrics`)).text()).toMatch(/^foldgate_viewers 3$/m);

  const { now } = await goBackToCached(page);
  await gateway.append("s6", prompt("Welcome back"));
  await expect.poll(now).toContain("Welcome back");
});

test("eight tabs are all live, and stay so when the first is closed", async () => {
  const gateway = await startGateway();
  const profile = await newProfile();
  const tabs: Page[] = [];
  for (const id of EIGHT) tabs.push(await openSession(await profile.newPage(), gateway.url, `session=${id}`));
  await tabs.shift()!.close();
  for (const [index, tab] of tabs.entries()) {
    await gateway.append(`s${index + 1}`, prompt(`For tab ${index}`));
    await expect.poll(() => rows(tab, "user")).toEqual([`For tab ${index}`]);
  }
  await expect.poll(() => listed(tabs[0]!)).toHaveLength(7);
});

test("where tabs can't share a connection, one that is out of sight lets go of its own", async () => {
  const gateway = await startGateway({ args: ["serve", "--no-auth"] });
  const page = await openSession(await (await newProfile()).newPage(), gateway.url);
  await page.getByText("no-auth-all-routes").waitFor();
  // A headless browser shows all its tabs.
  const setHidden = (value: boolean): Promise<unknown> =>
    page.evaluate((value) => {
      Object.defineProperty(document, "hidden", { value, configurable: true });
      document.dispatchEvent(new Event("visibilitychange", { bubbles: true }));
    }, value);

  await setHidden(true);
  await expect.poll(async () => (await fetch(`${gateway.url}/metrics`)).text()).toMatch(/^foldgate_viewers 0$/m);
  await page.getByText("Connecting").waitFor();
  expect(await page.getByRole("navigation").textContent()).toContain("Ids only");
  await gateway.append("s", prompt("Meanwhile"));
  await setHidden(false);
  await expect.poll(() => rows(page, "user")).toEqual(["Meanwhile"]);
});

test("a cached page shows none of its rows to the next user", async () => {
  const publisher = sign({ publish: true });
  const gateway = await startGateway({ env: { FOLDGATE_AUTH_SECRET: SECRET }, token: publisher });
  await gateway.append("s", prompt("Private"));
  const page = await openSession(await newCachingPage(), gateway.url, `session=s#token=${sign()}`);
  await openSession(page, gateway.url, `session=other#token=${sign({ sessions: ["other"] })}`);

  const { atFirst, now } = await goBackToCached(page);
  expect(atFirst).not.toContain("Private");
  await expect.poll(now).toContain("Your token doesn't allow this");
  expect(await now()).not.toContain("Private");
});
