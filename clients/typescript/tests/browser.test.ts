import type { Page } from "playwright-core";
import { expect, test } from "vitest";
import { shareBrowser } from "./support/browser.js";
import { type ScriptedServer, type ScriptedStream, startScriptedServer } from "./support/scripted-server.js";
import { append, node } from "./support/sessions.js";
import { bundle } from "./support/site.js";

const newPage = shareBrowser();
const script = bundle("counting-app.tsx");

/** A React app that shows 100 rows, with its count of renders at zero. */
async function openApp(): Promise<{ page: Page; server: ScriptedServer; stream: ScriptedStream }> {
  const server = await startScriptedServer({ "/": '<main></main><script src="/app.js"></script>', "/app.js": script });
  const page = await newPage();
  await page.goto(server.url);
  const rows = Array.from({ length: 100 }, (_, index) => node(`row${index}`, index, { text: "Hel" }));
  const run = node("run", 0, { state: "running" }, { kind: "run", target: "status" });
  const stream = (await server.next()).snapshot(1, [run, ...rows]);
  await expect.poll(() => page.locator("li").count()).toBe(100);
  await takeRenders(page);
  return { page, server, stream };
}

function takeRenders(page: Page): Promise<string[]> {
  return page.evaluate(() => window.renders.splice(0));
}

test("one token renders one row", async () => {
  const { page, stream } = await openApp();
  stream.patch(2, append("row57", "lo"));
  await page.getByText("Hello").waitFor();
  expect(await takeRenders(page)).toEqual(["row57"]);
});

test("a new node renders the list and its own row, and a hidden one nothing", async () => {
  const { page, stream } = await openApp();
  stream.patch(2, { op: "put", node: node("unseen", 100, { text: "Unseen" }, { visibility: "hidden" }) });
  stream.patch(3, { op: "put", node: node("new", 101, { text: "New" }) });
  await page.getByText("New").waitFor();
  expect(await takeRenders(page)).toEqual(["list", "new"]);
});

test("a change of status renders no row", async () => {
  const { page, stream } = await openApp();
  stream.patch(2, { op: "set", key: "run", path: "/data/state", value: "idle" });
  await page.getByText("idle").waitFor();
  expect(await takeRenders(page)).toEqual(["run"]);
});

test("unmounting closes the stream", async () => {
  const { page, stream } = await openApp();
  await page.evaluate(() => window.unmount());
  await expect.poll(() => stream.closed).toBe(true);
});

// The gateway asks for an hour's wait, so only waking can bring the client back.
const LONG_WAIT = "retry: 3600000\n\n";

test("it wakes when the browser comes online", async () => {
  const { page, server, stream } = await openApp();
  stream.write(LONG_WAIT).patch(2, append("row0", "d")).end();
  await page.getByText("Held").waitFor();
  await page.context().setOffline(true);
  await page.context().setOffline(false);
  expect((await server.next()).query).toEqual({ cursor: "c2" });
});

test("it wakes when the page becomes visible", async () => {
  const { page, server, stream } = await openApp();
  stream.write(LONG_WAIT).patch(2, append("row0", "d")).end();
  await page.getByText("Held").waitFor();
  // A headless page is always visible, so the test raises the event itself.
  await page.evaluate(() => document.dispatchEvent(new Event("visibilitychange", { bubbles: true })));
  expect((await server.next()).query).toEqual({ cursor: "c2" });
});
