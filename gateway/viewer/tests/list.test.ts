import { execSync } from "node:child_process";
import type { Page } from "playwright-core";
import { expect, test } from "vitest";
import {
  askApproval,
  delta,
  endTurn,
  listed,
  openSession,
  prompt,
  reasoning,
  rows,
  shareBrowser,
  startGateway,
  startRedis,
  startTurn,
} from "./support.js";

const newPage = shareBrowser();
const entry = (page: Page, id: string): Promise<string | null> => page.locator(`[data-session="${id}"]`).textContent();

async function startBusyGateway(): Promise<string> {
  const gateway = await startGateway();
  await gateway.append("oldest", prompt("Find the needle"));
  await expect.poll(async () => (await fetch(`${gateway.url}/v1/summaries/view`)).text()).toContain("needle");
  for (let index = 0; index < 60; index++) await gateway.append(`s${index}`, prompt(`Task ${index}`));
  const all = async (): Promise<unknown> => (await fetch(`${gateway.url}/v1/summaries/view?window=all`)).json();
  await expect.poll(all).toHaveProperty("nodes.length", 61);
  return gateway.url;
}

test("the list shows titles, states and times as they change, and which sessions need a person", async () => {
  const gateway = await startGateway();
  const page = await newPage();
  await page.goto(gateway.url);
  await gateway.append("a", ...startTurn("Build it"));
  await expect.poll(() => entry(page, "a")).toMatch(/^Build it.*running.*just now$/);
  await gateway.append("b", ...startTurn("Explain it"), ...endTurn);
  await expect.poll(() => listed(page)).toEqual(["b", "a"]);

  await page.getByRole("button", { name: "Needs you" }).click();
  await page.getByText("Nothing needs you").waitFor();
  await gateway.append("a", { type: "session/title", data: { title: "The build" } }, askApproval("May I?"));
  await expect.poll(() => entry(page, "a")).toMatch(/^The build.*1 approval/);
  expect(await listed(page)).toEqual(["a"]);
  await page.getByRole("button", { name: "Needs you 1" }).waitFor();
  await page.getByRole("button", { name: "All" }).click();
  await expect.poll(() => listed(page)).toEqual(["a", "b"]);
});

test("the filter finds a session by title or id, even one too old to be listed", async () => {
  const page = await newPage();
  await page.goto(await startBusyGateway());
  await expect.poll(() => listed(page)).toHaveLength(50);
  expect(await listed(page)).not.toContain("oldest");
  for (const [typed, ids] of Object.entries({ "NEEDLE find": ["oldest"], s17: ["s17"], haystack: [] })) {
    await page.getByLabel("Filter sessions").fill(typed);
    await expect.poll(() => listed(page)).toEqual(ids);
  }
  await page.getByLabel("Filter sessions").clear();
  await page.getByRole("button", { name: "More sessions" }).click();
  await expect.poll(() => listed(page)).toHaveLength(61);
});

test.each([1280, 390])(
  "at %i px, moving between sessions keeps the page, its settings and the list's place",
  async (width) => {
    const page = await newPage({ viewport: { width, height: 700 } });
    const url = await startBusyGateway();
    await openSession(page, url, "session=s59&stallAfter=9");
    let loads = 0;
    page.on("load", () => loads++);
    const showList = async (): Promise<unknown> =>
      width < 760 && page.getByRole("button", { name: "Sessions", exact: true }).click();
    const place = (): Promise<number> => page.locator(".entries").evaluate((list) => list.scrollTop);

    await showList();
    await page.getByRole("button", { name: "More sessions" }).click();
    const link = page.getByRole("link", { name: "Find the needle" });
    await link.scrollIntoViewIfNeeded();
    const before = await place();
    await link.click();
    await expect.poll(() => rows(page, "user")).toEqual(["Find the needle"]);
    await expect.poll(() => page.title()).toBe("Find the needle · Foldgate");
    expect(page.url()).toBe(`${url}/?session=oldest&stallAfter=9`);

    await page.goBack();
    await expect.poll(() => rows(page, "user")).toEqual(["Task 59"]);
    await showList();
    expect(before).toBeGreaterThan(1000);
    expect([await place(), loads]).toEqual([before, 0]);
  },
);

test("the keyboard skips the list to reach the chat, and lands there from the list", async () => {
  const gateway = await startGateway();
  await gateway.append("s", prompt("Hi"));
  await gateway.append("ann@team:2", ...startTurn("Why?"), reasoning("*Because.*"), delta("So."));
  const page = await openSession(await newPage(), gateway.url);
  const isInChat = (): Promise<boolean> => page.evaluate(() => document.activeElement!.matches(".chat"));
  await page.keyboard.press("Tab");
  await page.keyboard.press("Enter");
  expect(await isInChat()).toBe(true);

  await page.getByRole("link", { name: "Why?" }).press("Enter");
  await expect.poll(() => rows(page, "user")).toEqual(["Why?"]);
  await expect.poll(isInChat).toBe(true);
  expect(await page.locator(".aside-body").isVisible()).toBe(false);
  await page.keyboard.press("Tab");
  await page.keyboard.press("Enter");
  await expect.poll(() => page.locator(".aside-body em").innerText()).toBe("Because.");
});

test("with no index the list has ids, and says how to get more", async () => {
  const redis = await startRedis();
  for (const id of ["s10", "s9", "t"]) redis.append(id, prompt(`In ${id}`));
  const gateway = await startGateway({ args: ["serve", "--redis-url", redis.url] });
  const page = await newPage();
  await page.goto(gateway.url);
  await expect.poll(() => listed(page)).toEqual(["s9", "s10", "t"]);
  expect(await page.getByRole("navigation").textContent()).toContain("--index");

  redis.append("s11", prompt("In s11"));
  await page.getByLabel("Filter sessions").fill("s1");
  await page.getByRole("button", { name: "Refresh" }).click();
  await expect.poll(() => listed(page)).toEqual(["s10", "s11"]);
  await page.getByRole("link", { name: "s11" }).click();
  await expect.poll(() => rows(page, "user")).toEqual(["In s11"]);
});

test.each(["an index", "no index"])(
  "an empty gateway with %s shows a command that writes a first event",
  async (kind) => {
    const args = kind === "no index" ? ["serve", "--redis-url", (await startRedis()).url] : ["serve"];
    const page = await newPage();
    await page.goto((await startGateway({ args })).url);
    execSync((await page.locator("main pre").textContent())!, { stdio: "pipe" });
    await page.getByRole("link", { name: "hello" }).click();
    await expect.poll(() => rows(page, "user")).toEqual(["Hello"]);
  },
);

test("a view that is empty because nothing was recognised says so", async () => {
  const gateway = await startGateway();
  await gateway.append("s", { type: "my/event" }, { type: "my/other" });
  const page = await openSession(await newPage(), gateway.url);
  await page.getByText("Nothing was recognised. The log has 2 events").waitFor();
});
