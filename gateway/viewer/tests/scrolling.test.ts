import type { Locator, Page } from "playwright-core";
import { expect, test } from "vitest";
import {
  delta,
  type Gateway,
  openSession,
  prompt,
  rows,
  shareBrowser,
  startGateway,
  startTurn,
  toolCall,
  toolResult,
} from "./support.js";

const newPage = shareBrowser();
const prompts = Array.from({ length: 120 }, (_, index) => `Prompt ${index}`);
const paragraphs = (name: string, count: number): string =>
  Array.from({ length: count }, (_, index) => `${name} ${index}\n\n`).join("");

/** Where an element is on the screen, once the page has dealt with all that has happened. */
function topOf(element: Locator): Promise<number> {
  return element.evaluate(async (element) => {
    for (let frames = 0; frames < 3; frames++) await new Promise(requestAnimationFrame);
    return element.getBoundingClientRect().top;
  });
}

async function expectAt(element: Locator, top: number): Promise<void> {
  expect(Math.abs((await topOf(element)) - top)).toBeLessThan(1.5);
}

/** Scrolls an element to this many pixels below the chat's top edge, and gives its place on the screen. */
async function bringTo(element: Locator, below: number): Promise<number> {
  await topOf(element);
  await element.evaluate((element, below) => {
    const chat = element.closest(".chat")!;
    chat.scrollTop += element.getBoundingClientRect().top - chat.getBoundingClientRect().top - below;
  }, below);
  return topOf(element);
}

async function stream(gateway: Gateway, page: Page, name: string): Promise<void> {
  await gateway.append("s", delta(paragraphs(name, 5)));
  await page.getByText(`${name} 4`, { exact: true }).waitFor();
}

test("paging back while a reply streams gives every row once, and holds the reader's place", async () => {
  const gateway = await startGateway();
  await gateway.append("s", ...prompts.map(prompt), ...startTurn("Last"), delta("a"));
  const page = await openSession(await newPage(), gateway.url);
  const all = [...prompts, "Last"];
  await expect.poll(() => rows(page, "user")).toEqual(all.slice(-49));

  const loadEarlier = page.getByRole("button", { name: "Load earlier" });
  const top = async (): Promise<number> => (await page.getByText("Prompt 72", { exact: true }).boundingBox())!.y;
  await loadEarlier.scrollIntoViewIfNeeded();
  await page.getByRole("button", { name: "Jump to latest" }).waitFor();
  const topBefore = await top();
  await Promise.all([loadEarlier.click(), gateway.append("s", delta("b"))]);
  await expect.poll(() => rows(page, "user")).toEqual(all.slice(-99));
  await expect.poll(async () => Math.abs((await top()) - topBefore)).toBeLessThan(2);

  await Promise.all([loadEarlier.click(), gateway.append("s", delta("c"))]);
  await expect.poll(() => rows(page, "user")).toEqual(all);
  await expect.poll(() => rows(page, "assistant")).toEqual(["abc"]);
  expect(await loadEarlier.count()).toBe(0);
});

test("the chat follows its end, and again after a jump to the latest", async () => {
  const gateway = await startGateway();
  await gateway.append("s", ...prompts.map(prompt));
  const page = await openSession(await newPage(), gateway.url);
  const chat = page.getByRole("region", { name: "Conversation" });
  const fromEnd = (): Promise<number> => chat.evaluate((box) => box.scrollHeight - box.scrollTop - box.clientHeight);
  await expect.poll(fromEnd).toBeLessThan(2);

  await chat.press("Home");
  await expect.poll(() => chat.evaluate((box) => box.scrollTop)).toBe(0);
  await page.getByRole("button", { name: "Jump to latest" }).click();
  await expect.poll(() => page.getByRole("button", { name: "Jump to latest" }).count()).toBe(0);
  await gateway.append("s", prompt("One\nmore\nof\nseveral\nlines"));
  await page.locator(".row", { hasText: "several" }).waitFor();
  await expect.poll(fromEnd).toBeLessThan(2);
});

test("a card that crosses the top edge unfolds and folds under the pointer", async () => {
  const gateway = await startGateway();
  const few = prompts.slice(0, 20).map(prompt);
  await gateway.append(
    "s",
    ...few,
    ...startTurn("Read"),
    toolCall("cat", "{}"),
    toolResult(paragraphs("Line", 40)),
    ...few,
  );
  const page = await openSession(await newPage(), gateway.url);
  const heading = page.locator("[data-kind=tool] summary");
  const top = await bringTo(heading, -12);

  for (const state of ["visible", "hidden"] as const) {
    await page.mouse.click((await heading.boundingBox())!.x + 100, top + 25);
    await page.getByText("Line 39").waitFor({ state });
    await expectAt(heading, top);
  }
});

test("a reply stays put while it streams across the top edge, and so do rows under it or under a banner", async () => {
  const gateway = await startGateway();
  await gateway.append("s", ...startTurn("Write"), delta(paragraphs("First", 30)), ...prompts.slice(0, 30).map(prompt));
  const page = await openSession(await newPage(), gateway.url);

  const within = page.getByText("First 24", { exact: true });
  const top = await bringTo(within, 10);
  await stream(gateway, page, "Second");
  await expectAt(within, top);

  const below = page.getByText("Prompt 3", { exact: true });
  const belowTop = await bringTo(below, 50);
  await stream(gateway, page, "Third");
  await expectAt(below, belowTop);

  await gateway.kill();
  await page.locator("main .banner").waitFor();
  await expectAt(below, belowTop);
});

test("the slightest scroll up stops the following, and a scroll back to the end resumes it", async () => {
  const gateway = await startGateway();
  await gateway.append("s", ...startTurn("Write"), delta(paragraphs("First", 40)));
  const page = await openSession(await newPage(), gateway.url);
  const read = page.getByText("First 35", { exact: true });
  await read.hover();
  let top = await topOf(read);

  for (const name of ["Second", "Third"]) {
    await page.mouse.wheel(0, -4);
    await expect.poll(() => topOf(read)).toBeCloseTo((top += 4), 0);
    await stream(gateway, page, name);
    await expectAt(read, top);
  }

  await page.mouse.wheel(0, 5000);
  await page.getByRole("button", { name: "Jump to latest" }).waitFor({ state: "detached" });
  await stream(gateway, page, "Fourth");
  const chat = (await page.locator(".chat").boundingBox())!;
  expect(await topOf(page.getByText("Fourth 4", { exact: true }))).toBeLessThan(chat.y + chat.height);
});
