import type { Locator } from "playwright-core";
import { expect, test } from "vitest";
import { delta, openSession, shareBrowser, startGateway, startTurn, toolCall } from "./support.js";

const newPage = shareBrowser();

/** Whether all of an element can be scrolled into sight, with no ancestor cutting it off. */
function isWhole(element: Locator): Promise<boolean> {
  return element.evaluate((element) => {
    element.scrollIntoView({ block: "center" });
    return new Promise((resolve) =>
      new IntersectionObserver(([seen]) =>
        resolve(seen!.intersectionRatio > 0.98 && element.scrollWidth <= element.clientWidth + 1),
      ).observe(element),
    );
  });
}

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

test("on a phone, links, the tool to approve, the goal and 25 queued prompts can be read and reached", async () => {
  const gateway = await startGateway();
  const tool = "mcp__production_database__delete_every_record_older_than";
  const goal = "Move every customer to the new billing system without losing an invoice";
  const inserted = Array.from({ length: 25 }, (_, index) => ({ id: `q${index}`, content: `${goal}, part ${index}.` }));
  await gateway.append(
    "s",
    ...startTurn("Tidy up"),
    { type: "goal/change", data: { goal: { objective: goal } } },
    { type: "subagent/catalog", data: { childId: "scout", label: "A scout with a name that fills the whole line" } },
    { type: "tool-workflow/run-start", data: { runId: "w", name: "Checks" } },
    { type: "tool-workflow/agent-start", data: { runId: "w", seq: 1, label: goal, childId: "lint" } },
    { type: "approval/asked", data: { id: "a", toolName: tool } },
    { type: "agent/inbox/spliced", data: { inserted } },
  );
  const page = await openSession(await newPage({ viewport: { width: 390, height: 664 } }), gateway.url);
  const chatHeight = async (): Promise<number> => (await page.locator(".chat").boundingBox())!.height;
  expect(await chatHeight()).toBeGreaterThan(400);

  const links = await page.getByRole("link", { name: "Open its session" }).all();
  expect(links).toHaveLength(2);
  for (const element of [...links, page.getByText(tool)]) expect(await isWhole(element)).toBe(true);

  await page.getByText("25 queued prompts").click();
  expect(await isWhole(page.getByText("part 24."))).toBe(true);
  expect(await chatHeight()).toBeGreaterThan(200);
  await page.locator("h1").click();
  expect(await isWhole(page.getByText(`Goal: ${goal}`))).toBe(true);

  await links[1]!.click();
  await page.getByRole("heading", { name: "lint" }).waitFor();
});

test("the page follows the system's colour scheme", async () => {
  const gateway = await startGateway();
  const page = await openSession(await newPage({ colorScheme: "light" }), gateway.url);
  const background = (): Promise<string> => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  expect(await background()).toBe("rgb(255, 255, 255)");
  await page.emulateMedia({ colorScheme: "dark" });
  expect(await background()).toBe("rgb(21, 24, 27)");
});
