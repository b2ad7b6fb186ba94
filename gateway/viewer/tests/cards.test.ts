import type { Locator, Page } from "playwright-core";
import { expect, test } from "vitest";
import {
  askApproval,
  endTurn,
  openSession,
  prompt,
  rows,
  shareBrowser,
  spinners,
  startGateway,
  startTurn,
  toolCall,
  toolResult,
} from "./support.js";

const newPage = shareBrowser();
const field = (page: Page, name: string): Locator =>
  page.locator(".field", { has: page.getByText(name, { exact: true }) });
const large = `${"0123456789".repeat(5000)}end`;

const start = (subagentRunId: string, name: string): unknown => ({ type: "SUBAGENT_STARTED", subagentRunId, name });
const say = (subagentRunId: string, delta: string): unknown => ({
  type: "TEXT_MESSAGE_CHUNK",
  subagentRunId,
  messageId: delta,
  delta,
});
const outline = (page: Page): Promise<string[]> =>
  page
    .locator(".rows > li")
    .evaluateAll((all) =>
      all.map((row) => "  ".repeat(Number(row.dataset.depth ?? 0)) + (row.querySelector("b") ?? row).textContent),
    );

test("the rows of subagents that work side by side sit under their names, also after a later prompt", async () => {
  const gateway = await startGateway();
  await gateway.append(
    "s",
    { type: "RUN_STARTED" },
    start("a", "Ada"),
    start("b", "Bo"),
    say("a", "A1"),
    say("b", "B1"),
    say("a", "A2"),
  );
  const page = await openSession(await newPage(), gateway.url);
  expect(await outline(page)).toEqual(["Ada", "  A1", "  A2", "Bo", "  B1"]);

  await gateway.append("s", prompt("And?"), say("b", "B2"));
  await expect.poll(async () => (await outline(page)).slice(5)).toEqual(["And?", "Bo", "  B2"]);
});

test("a subagent's session links back, through each level and after a reload", async () => {
  const gateway = await startGateway();
  const spawn = (childId: string): unknown => ({ type: "subagent/catalog", data: { childId } });
  await gateway.append("s", prompt("Top"), spawn("child"));
  await gateway.append("child", prompt("Middle"), spawn("grandchild"));
  await gateway.append("grandchild", prompt("Bottom"));
  const page = await openSession(await newPage(), gateway.url);
  async function follow(name: string, shown: string): Promise<void> {
    await page.getByRole("link", { name }).click();
    await expect.poll(() => rows(page, "user")).toEqual([shown]);
  }
  await follow("Open its session", "Middle");
  await follow("Open its session", "Bottom");
  await page.reload();
  await follow("Back to child", "Middle");
  await follow("Back to s", "Top");
  expect(await page.getByRole("link", { name: "Back to" }).count()).toBe(0);
});

test("JSON is laid out, with every digit and repeated name kept", async () => {
  const gateway = await startGateway();
  const call = String.raw`{"code":"if a:\n  b(\"c\")","id":12345678901234567890,"id":"","to":{"x":[1.0]}}`;
  await gateway.append("s", ...startTurn("Run"), toolCall("python", call), toolResult('{"rows":[1e400]}'));
  const page = await openSession(await newPage(), gateway.url);
  expect(await field(page, "Arguments").locator("dt, dd").allTextContents()).toEqual([
    ...["code", 'if a:\n  b("c")', "id", "12345678901234567890", "id", '""'],
    ...["to", '{\n  "x": [\n    1.0\n  ]\n}'],
  ]);
  expect(await field(page, "Result").locator("pre").textContent()).toBe('{\n  "rows": [\n    1e400\n  ]\n}');
});

test("a long result comes cut, is copied whole, and is shown whole on request", async () => {
  const gateway = await startGateway();
  await gateway.append("s", ...startTurn("Read"), toolCall("cat", "{}"), toolResult(large));
  const page = await openSession(await newPage({ permissions: ["clipboard-read", "clipboard-write"] }), gateway.url);
  const shown = (): Promise<string | null> => field(page, "Result").locator("pre").textContent();
  expect(await shown()).toBe(large.slice(0, 16 * 1024));

  await page.locator("[data-kind=tool] summary").click();
  await page.getByRole("button", { name: "Copy result" }).click();
  await expect.poll(() => page.evaluate(() => navigator.clipboard.readText())).toBe(large);
  await page.getByRole("button", { name: "Load all 50.0 kB" }).click();
  await expect.poll(shown).toBe(large);
});

test("a loaded value stays loaded while it grows and its card changes", async () => {
  const gateway = await startGateway();
  const more = (argumentsDelta: string): unknown => ({
    type: "assistant/chunk",
    data: { chunk: { type: "tool-call-delta", id: "c1", name: "write", argumentsDelta } },
  });
  await gateway.append("s", ...startTurn("Write"), more(large));
  const page = await openSession(await newPage(), gateway.url);
  const shown = (): Promise<string | null> => field(page, "Arguments").locator("pre").textContent();
  await page.getByRole("button", { name: "Load all" }).click();
  await expect.poll(shown).toBe(large);

  await gateway.append("s", more(" and more"));
  await expect.poll(shown).toBe(`${large} and more`);
  await gateway.append("s", toolCall("write", `${large} and more`), toolResult("Written"));
  await page.locator(".card[data-status=completed]").waitFor();
  expect(await shown()).toBe(`${large} and more`);
  expect(await page.getByRole("button", { name: "Load all" }).count()).toBe(0);
});

test("errors keep their line breaks", async () => {
  const gateway = await startGateway();
  const message = "Traceback:\n  line 1\n  line 2";
  await gateway.append(
    "s",
    ...startTurn("Fail"),
    { type: "llm/retry", data: { retry: 1, failure: { message } } },
    { type: "turn/end", data: { reason: { kind: "error", error: { message } } } },
  );
  const page = await openSession(await newPage(), gateway.url);
  for (const kind of ["retry", "notice"])
    expect(await page.locator(`[data-kind=${kind}]`).innerText()).toContain(message);
});

const plan = { type: "todo/write", data: { todos: [{ content: "Build", status: "in_progress" }] } };

test("a card spins while the run works or waits, and not once it is idle", async () => {
  const gateway = await startGateway();
  await gateway.append("s", ...startTurn("Go"), plan, askApproval("May I?"));
  const page = await openSession(await newPage(), gateway.url);
  expect(await spinners(page)).toBe(1);
  await gateway.append("s", { type: "approval/decided", data: { id: "a1", outcome: "denied" } }, ...endTurn);
  await page.locator("[data-run=idle]").waitFor();
  await expect.poll(() => spinners(page)).toBe(0);
  expect(await page.getByRole("img", { name: "in progress" }).count()).toBe(1);
});

test("a card doesn't spin in a run that has stalled", async () => {
  const gateway = await startGateway();
  await gateway.append("s", ...startTurn("Go"), plan, toolCall("shell", "make"));
  const page = await openSession(await newPage(), gateway.url, "session=s&stallAfter=1");
  await page.locator("[data-run=stalled]").waitFor();
  await expect.poll(() => spinners(page)).toBe(0);
  expect(await rows(page, "tool")).toEqual([expect.stringContaining("running")]);
});

test("an approval names who answered and why, and a footer names the model", async () => {
  const gateway = await startGateway();
  await gateway.append(
    "s",
    ...startTurn("Clean up"),
    { type: "request/context", data: { model: "tide-large" } },
    toolCall("shell", "rm -r build"),
    askApproval("It deletes files."),
    { type: "approval/decided", data: { id: "a1", outcome: "denied", by: "Ann", answer: "Keep the <b>cache</b>." } },
    ...endTurn,
  );
  const page = await openSession(await newPage(), gateway.url);
  expect(await rows(page, "approval")).toEqual([expect.stringContaining("Answered by Ann“Keep the <b>cache</b>.”")]);
  expect(await rows(page, "turn")).toEqual([expect.stringContaining("Turn completed · tide-large")]);
});
