import { expect, test } from "vitest";
import {
  delta,
  openSession,
  prompt,
  reasoning,
  rows,
  shareBrowser,
  startGateway,
  startTurn,
  toolCall,
} from "./support.js";

const newPage = shareBrowser();
const prompts = Array.from({ length: 120 }, (_, index) => `Prompt ${index}`);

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

test("the keyboard alone opens a session from the list and unfolds its reasoning", async () => {
  const gateway = await startGateway();
  await gateway.append("first", prompt("Hi"));
  await gateway.append("ann@team:2", ...startTurn("Why?"), reasoning("Because."), delta("So."));
  const page = await newPage();
  async function tabTo(text: string): Promise<void> {
    for (let presses = 0; presses < 20; presses++) {
      await page.keyboard.press("Tab");
      if (
        await page.evaluate(
          (text) =>
            document.activeElement?.matches("a, summary") && document.activeElement.textContent.startsWith(text),
          text,
        )
      )
        return;
    }
    throw new Error(`Tab never reached "${text}"`);
  }

  await page.goto(gateway.url);
  await expect.poll(() => page.locator("nav li").allTextContents()).toEqual(["ann@team:2", "first"]);
  await tabTo("ann@team:2");
  await page.keyboard.press("Enter");
  await expect.poll(() => rows(page, "user").catch(() => [])).toEqual(["Why?"]);

  expect(await page.locator(".aside-body").isVisible()).toBe(false);
  await tabTo("Reasoning");
  await page.keyboard.press("Enter");
  expect(await page.locator(".aside-body").innerText()).toBe("Because.");
});

test("at phone width nothing is wider than the screen, and the panels open over the chat", async () => {
  const gateway = await startGateway();
  const long = "x".repeat(300);
  await gateway.append(
    "s",
    ...startTurn(long),
    delta(`${long}\n\n\`\`\`\n${long}\n\`\`\`\n\n|${long}|b|\n|-|-|\n|1|2|`),
    toolCall(long, long),
  );
  const page = await openSession(await newPage({ viewport: { width: 360, height: 740 } }), gateway.url);
  await page.locator("[data-kind=tool] summary").click();
  for (const selector of ["html", ".chat"]) {
    expect(await page.locator(selector).evaluate((element) => element.scrollWidth)).toBeLessThanOrEqual(360);
  }

  const sessions = page.getByRole("navigation");
  expect(await sessions.isVisible()).toBe(false);
  await page.getByRole("button", { name: "Sessions" }).click();
  await sessions.waitFor();
  await page.keyboard.press("Escape");
  await sessions.waitFor({ state: "hidden" });
});

test("the page follows the system's colour scheme", async () => {
  const gateway = await startGateway();
  const page = await openSession(await newPage({ colorScheme: "light" }), gateway.url);
  const background = (): Promise<string> => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  expect(await background()).toBe("rgb(255, 255, 255)");
  await page.emulateMedia({ colorScheme: "dark" });
  expect(await background()).toBe("rgb(21, 24, 27)");
});
