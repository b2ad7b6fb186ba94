import { createServer } from "node:http";
import { expect, onTestFinished, test } from "vitest";
import { listen } from "../../../clients/typescript/tests/support/ports.js";
import { startScriptedServer } from "../../../clients/typescript/tests/support/scripted-server.js";
import { node } from "../../../clients/typescript/tests/support/sessions.js";
import { buildViewer } from "../build.js";
import {
  askApproval,
  delta,
  openSession,
  reasoning,
  rows,
  shareBrowser,
  startGateway,
  startTurn,
  toolCall,
  toolResult,
} from "./support.js";

const newPage = shareBrowser();

/** Another origin, which records what it is asked for. */
async function startBystander(): Promise<{ url: string; requests: unknown[] }> {
  const requests: unknown[] = [];
  const server = createServer((request, response) => {
    requests.push(request.url);
    response.end();
  });
  const address = await listen(server);
  onTestFinished(() => server.close().closeAllConnections());
  return { url: address, requests };
}

// The policy is off here, so that it can't cover for a renderer's mistake.
test("hostile text in any field becomes no markup, script or request", async () => {
  const [gateway, bystander] = await Promise.all([startGateway(), startBystander()]);
  const other = bystander.url;
  const script = "<script>window.hacked = 1</script>";
  const hostile = [
    script,
    `<img src="${other}/img" onerror="window.hacked = 1"> <iframe src="${other}/frame"></iframe>`,
    `<style>body { background: url(${other}/css) }</style> <meta http-equiv="refresh" content="0;url=${other}">`,
    `<form action="${other}"><input autofocus onfocus="window.hacked = 1"></form> <svg onload="window.hacked = 1">`,
    `![pixel](${other}/pixel) ![pixel][ref] [web](${other}/link)`,
    "[a](javascript:window.hacked=1) [b](JaVa&#83;cript:window.hacked=1) [c](data:text/html,x) <javascript:window.hacked=1> [d](/metrics)",
    `\`\`\`js style="background:url(${other}/fence)" onclick="window.hacked=1"\ncode\n\`\`\``,
    "```x card\ncode\n```",
    "# app\n\nA note[^app]\n\n[^app]: Its text",
    `[ref]: ${other}/ref`,
  ].join("\n\n");
  await gateway.append(
    "s",
    ...startTurn(hostile),
    { type: "session/title", data: { title: hostile } },
    { type: "user/message", data: { content: hostile, source: { kind: "plugin", plugin: hostile } } },
    reasoning(hostile),
    delta(hostile),
    toolCall(hostile, hostile),
    askApproval(hostile),
    toolResult(hostile),
    { type: "todo/write", data: { todos: [{ content: hostile, status: "pending" }] } },
    { type: "command/run", data: { commandId: "k", name: hostile, args: hostile } },
    { type: "CUSTOM", name: hostile, value: hostile },
    { type: "SUBAGENT_STARTED", subagentRunId: "r", name: hostile },
    { type: "file", mediaType: "image/png", url: `${other}/file` },
    { type: "file", mediaType: "image/svg+xml", url: `data:image/svg+xml,<svg onload="window.hacked = 1"/>` },
    { type: "source-url", sourceId: "u", url: "javascript:window.hacked=1", title: hostile },
    { type: "turn/end", data: { turn: 1, reason: { kind: "error", error: { message: hostile, code: "X" } } } },
  );

  const page = await newPage({ bypassCSP: true });
  const origins = new Set<string>();
  page.on("request", (request) => origins.add(new URL(request.url()).origin));
  await openSession(page, gateway.url);
  await page.locator("details").evaluateAll((all) => all.forEach((details) => details.setAttribute("open", "")));

  for (const kind of [
    "user",
    "context",
    "assistant",
    "tool",
    "approval",
    "plan",
    "command",
    "custom",
    "subagent",
    "notice",
  ]) {
    expect((await rows(page, kind)).join(), kind).toContain(script);
  }
  expect(await page.title()).toContain(script);
  await expect.poll(() => page.locator("nav li").textContent()).toContain(script);
  const markup = "script, style, iframe, img, meta, form, input:not([type=search]), svg:not(.icon)";
  expect(await page.locator(`#app :is(${markup})`).count()).toBe(0);
  const attributes = await page
    .locator(".rows *")
    .evaluateAll((all) => all.flatMap((element) => element.getAttributeNames()));
  expect(attributes.filter((name) => /^(on|style$|src$|id$)/.test(name))).toEqual([]);
  expect(await page.locator(".markdown .card").count()).toBe(0);
  const links = await page.locator(".rows a").evaluateAll((all) => all.map((link) => link.getAttribute("href")!));
  expect(links).toContain(`${other}/link`);
  expect(links.filter((href) => !href.startsWith(other))).toEqual([]);
  expect(await page.evaluate(() => "hacked" in window)).toBe(false);
  expect([...origins]).toEqual([gateway.url]);
  expect(bystander.requests).toEqual([]);
});

test("the content security policy stops markup and requests that a renderer might let through", async () => {
  const [gateway, bystander] = await Promise.all([startGateway(), startBystander()]);
  const page = await openSession(await newPage(), gateway.url);
  const outcomes = await page.evaluate(async (other) => {
    const image = Object.assign(new Image(), { src: other });
    const attempts = await Promise.allSettled([
      fetch(other, { mode: "no-cors" }),
      image.decode(),
      Promise.resolve().then(() => (document.body.innerHTML = "<b>markup</b>")),
    ]);
    return attempts.map(({ status }) => status);
  }, bystander.url);
  expect(outcomes).toEqual(["rejected", "rejected", "rejected"]);
  expect(bystander.requests).toEqual([]);
});

test("a kind, field, status and frame from a newer gateway show their label and break nothing", async () => {
  const built = buildViewer();
  const server = await startScriptedServer({
    "/": built["index.html"]!,
    "/viewer.js": built["viewer.js"]!,
    "/viewer.css": built["viewer.css"]!,
  });
  const page = await newPage();
  // With no shared connection and no list, the session's own stream is the only one.
  await page.route(/v1\/(summaries\/)?stream/, (route) => route.fulfill({ status: 404 }));
  await page.goto(`${server.url}/?session=s`);
  const stream = await server.next();
  stream.snapshot(4, [
    { ...node("a", 1, { depth: 3 }, { kind: "hologram", label: "A hologram of the build" }), glow: true },
    node("b", 2, { name: "Scout", status: "dreaming", mood: "calm" }, { kind: "subagent" }),
    node("c", 3, { items: "no longer a list" }, { kind: "plan", label: "Three steps" }),
    node("d", 4, null, { kind: "constructor" }),
  ]);
  stream.write("event: rumour\ndata: not JSON\n\n").patch(5, { op: "put", node: node("e", 5, { text: "Still live" }) });

  await expect.poll(() => rows(page, "user")).toEqual(["Still live"]);
  expect(await page.locator(".card-title > b").allTextContents()).toEqual([
    "A hologram of the build",
    "Scout",
    "Three steps",
    "constructor",
  ]);
  expect(await rows(page, "subagent")).toEqual([expect.stringContaining("dreaming")]);
  expect(server.streams).toHaveLength(1);
});
