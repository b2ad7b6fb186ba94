import { expect, test } from "vitest";
import {
  askApproval,
  connectionIs,
  delta,
  endTurn,
  message,
  openSession,
  reasoning,
  rows,
  sessionMarkup,
  shareBrowser,
  startGateway,
  startRedis,
  startTurn,
  toolCall,
} from "./support.js";

const newPage = shareBrowser();

test("a reply streams in as Markdown, and the side panel shows its frames", async () => {
  const gateway = await startGateway();
  const page = await openSession(await newPage(), gateway.url);
  await page.getByText("Nothing here yet").waitFor();

  await gateway.append("s", ...startTurn("Say hello"), delta("Hello, "));
  await expect.poll(() => rows(page, "assistant")).toEqual([expect.stringMatching(/^Hello, ?$/)]);
  expect(await rows(page, "user")).toEqual(["Say hello"]);
  await page.locator("[data-run=running][data-mode=busy]").waitFor();
  const bytes = async (): Promise<number> => Number(await page.locator("[data-bytes]").getAttribute("data-bytes"));
  const bytesBefore = await bytes();

  await gateway.append("s", delta("**world**"));
  await expect.poll(() => page.locator(".assistant strong").allTextContents()).toEqual(["world"]);
  await page.locator(".frames summary", { hasText: 'append "**world**"' }).waitFor();
  expect(await bytes()).toBeGreaterThan(bytesBefore);

  await gateway.append("s", message("Hello, **world**"), ...endTurn);
  await page.locator("[data-run=idle][data-mode=ready]").waitFor();
  expect(await rows(page, "assistant")).toEqual(["Hello, world"]);
  expect(await rows(page, "turn")).toEqual([expect.stringContaining("completed")]);
});

test("a reload in the middle of a message gives the same page, which streams on", async () => {
  const gateway = await startGateway();
  const page = await openSession(await newPage(), gateway.url);
  await gateway.append("s", ...startTurn("List two"), reasoning("Two will do."));
  await page.getByText("Thinking").waitFor();
  await gateway.append("s", delta("Here:\n\n- `o"));
  await page.locator(".assistant li").waitFor();
  await gateway.append("s", delta("ne`\n- tw"));
  await expect.poll(() => page.locator(".assistant li").allTextContents()).toEqual(["one", "tw"]);
  const streamed = await sessionMarkup(page);

  await page.reload();
  await expect.poll(() => sessionMarkup(page)).toBe(streamed);
  await gateway.append("s", delta("o"));
  await expect.poll(() => page.locator(".assistant li").allTextContents()).toEqual(["one", "two"]);
});

test("a gateway that is killed and restarted on Redis loses and repeats nothing", async () => {
  const redis = await startRedis();
  const args = ["serve", "--redis-url", redis.url];
  const gateway = await startGateway({ args });
  const page = await openSession(await newPage(), gateway.url);
  redis.append("s", ...startTurn("Count"), delta("before"));
  await expect.poll(() => rows(page, "assistant")).toEqual(["before"]);

  await gateway.kill();
  await connectionIs(page, "retrying");
  redis.append("s", delta(" during"));
  await startGateway({ args, port: gateway.port });
  await expect.poll(() => rows(page, "assistant")).toEqual(["before during"]);
  redis.append("s", delta(" after"));
  await expect.poll(() => rows(page, "assistant")).toEqual(["before during after"]);

  expect(await page.locator(".frames [data-event=snapshot]").count()).toBe(1);
  const fresh = await openSession(await newPage(), gateway.url);
  await expect.poll(() => sessionMarkup(fresh)).toBe(await sessionMarkup(page));
});

test("a silent agent shows as stalled until it returns", async () => {
  const gateway = await startGateway({ env: { FOLDGATE_PING_INTERVAL: "200ms" } });
  await gateway.append("s", ...startTurn("Build"), toolCall("shell", "make"));
  const page = await openSession(await newPage(), gateway.url, "session=s&stallAfter=1");
  await page.getByText("Stalled").waitFor();
  await gateway.append("s", askApproval("It needs the network."));
  await page.getByText("Waiting for 1 approval").waitFor();
  expect(await rows(page, "approval")).toEqual([expect.stringContaining("It needs the network.")]);
});

test("an image that the log holds is drawn", async () => {
  const gateway = await startGateway();
  const page = await openSession(await newPage(), gateway.url);
  const png = await page.screenshot({ clip: { x: 0, y: 0, width: 24, height: 24 } });
  await gateway.append("s", {
    type: "file",
    mediaType: "image/png",
    url: `data:image/png;base64,${png.toString("base64")}`,
  });
  await expect.poll(() => page.locator(".row img").evaluate((image: HTMLImageElement) => image.naturalWidth)).toBe(24);
});

test("an edit replaces the prompt and its answer, and an interrupt shows its question and payload", async () => {
  const gateway = await startGateway();
  const page = await openSession(await newPage(), gateway.url);
  const ask = (content: string): unknown => ({
    type: "RUN_STARTED",
    input: { messages: [{ id: "u1", role: "user", content }] },
  });
  const say = (delta: string): unknown => ({ type: "TEXT_MESSAGE_CHUNK", messageId: delta, name: "Planner", delta });
  await gateway.append("s", ask("Ship it"), say("Shipped"), { type: "RUN_FINISHED" });
  await expect.poll(() => rows(page, "assistant")).toEqual([expect.stringMatching(/^Planner\s*Shipped$/)]);

  const interrupt = { type: "CUSTOM", name: "on_interrupt", value: { question: "To staging?", replicas: 3 } };
  await gateway.append("s", ask("Stage it"), say("Nearly"), interrupt, { type: "RUN_FINISHED" });
  await expect.poll(() => rows(page, "approval")).toEqual([expect.stringMatching(/To staging\?.*"replicas": 3/s)]);
  expect(await rows(page, "user")).toEqual(["Stage it"]);
  expect(await rows(page, "assistant")).toEqual([expect.stringContaining("Nearly")]);
  expect(await rows(page, "turn")).toEqual([expect.stringContaining("blocked")]);
});

test("a call shows its title, and an approval its choices", async () => {
  const gateway = await startGateway();
  const page = await openSession(await newPage(), gateway.url);
  const call = { toolCallId: "c1", kind: "edit", title: "Edit notes.md" };
  const options = [
    { optionId: "a", name: "Allow", kind: "allow_once" },
    { optionId: "b", name: "Skip", kind: "reject_once" },
  ];
  const params = { toolCall: call, options };
  await gateway.append("s", { jsonrpc: "2.0", id: 0, method: "session/request_permission", params });
  await expect.poll(() => rows(page, "tool")).toEqual([expect.stringContaining("Edit notes.md")]);
  expect(await rows(page, "approval")).toEqual([expect.stringContaining("Allow · Skip")]);
});

test("the frames panel holds still while it is paused, and the chat goes on", async () => {
  const gateway = await startGateway();
  const page = await openSession(await newPage(), gateway.url);
  const frames = (): Promise<string[]> => page.locator(".frames summary").allTextContents();
  await page.locator(".frames [data-event=ping]").first().waitFor();
  await page.getByRole("button", { name: "Pause" }).click();
  const held = await frames();

  await gateway.append("s", ...startTurn("Go on"), delta("Going"));
  await expect.poll(() => rows(page, "assistant")).toEqual(["Going"]);
  expect(await frames()).toEqual(held);
  await page.getByRole("button", { name: /^Resume \([1-9]\d* new\)$/ }).click();
  await expect.poll(async () => (await frames()).join()).toContain("put assistant");
});
