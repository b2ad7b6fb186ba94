import { join } from "node:path";
import { buildSync } from "esbuild";
import { expect, test } from "vitest";
import { picturesOn, takeScreenshot, WIDTH } from "./ai-sdk/screenshot.js";
import { shareBrowser } from "./support/browser.js";
import { startScriptedServer } from "./support/scripted-server.js";
import { mintToken } from "./support/servers.js";
import { node } from "./support/sessions.js";
import { bundle, startSite } from "./support/site.js";

const newPage = shareBrowser();
const { outputFiles, metafile } = buildSync({
  entryPoints: [join(import.meta.dirname, "ai-sdk/counting-app.tsx")],
  // In development, strict mode renders everything twice.
  define: { "process.env.NODE_ENV": '"production"' },
  bundle: true,
  write: false,
  metafile: true,
});

/** A chat of 50 prompts and 50 answers, with its count of renders at zero. */
async function openChat() {
  const html = '<main></main><script src="/app.js"></script>';
  const server = await startScriptedServer({ "/": html, "/app.js": outputFiles[0]!.text, "/api/chat": "" });
  const page = await newPage();
  await page.goto(server.url);
  const answer = { status: "streaming", blocks: [{ type: "text", text: "Hel" }] };
  const rows = Array.from({ length: 50 }, (_, turn) => [
    node(`user${turn}`, 2 * turn, { text: "Hi" }, { messageId: `u${turn}` }),
    node(`reply${turn}`, 2 * turn + 1, answer, { kind: "assistant", messageId: `a${turn}`, location: { turn } }),
  ]);
  const run = node("run", 0, { state: "running", openTurns: [] }, { kind: "run", target: "status" });
  const stream = (await server.next()).snapshot(1, [run, ...rows.flat()]);
  await expect.poll(() => page.locator("li").count()).toBe(100);
  const takeRenders = (): Promise<string[]> => page.evaluate(() => window.renders.splice(0));
  await takeRenders();
  return { page, stream, takeRenders };
}

test("one token renders one message, and a change of status none", async () => {
  const { page, stream, takeRenders } = await openChat();
  stream.patch(2, { op: "append", key: "reply49", path: "/data/blocks/0/text", text: "lo" });
  await page.getByText("Hello").waitFor();
  expect(await takeRenders()).toEqual(["a49"]);

  stream.patch(3, { op: "set", key: "run", path: "/data/state", value: "idle" });
  await page.getByText("ready").waitFor();
  expect(await takeRenders()).toEqual([]);
});

test("a prompt with a chosen file is posted, and keeps its element when the log shows it", async () => {
  const { page, stream, takeRenders } = await openChat();
  const posting = page.waitForRequest("**/api/chat");
  await page.locator("input").setInputFiles({ name: "a.txt", mimeType: "text/plain", buffer: Buffer.from("Hi") });
  const { messages } = (await posting).postDataJSON() as { messages: unknown[] };
  const file = { type: "file", mediaType: "text/plain", filename: "a.txt", url: "data:text/plain;base64,SGk=" };
  expect(messages.at(-1)).toEqual({ id: "new", role: "user", parts: [file, { type: "text", text: "Look" }] });
  const row = await page.waitForSelector("li.sending");

  stream.patch(2, { op: "put", node: node("user50", 100, { text: "Look" }, { messageId: "new" }) });
  await expect.poll(() => row.getAttribute("class")).toBe("logged");
  expect(await page.locator("li").count()).toBe(101);
  expect(await takeRenders()).toEqual(["new", "new"]);
});

test("a screenshot shows as a picture with the session's latest token, which no request posts", async () => {
  const env = { FOLDGATE_AUTH_SECRET: "a secret that is only for this test" };
  const mint = (...flags: string[]): string => mintToken(["--session", "s", ...flags], env);
  const options = { env: { ...env, FOLDGATE_NO_AUTH_ALL_ROUTES: "false" }, token: mint("--publish") };
  const { gateway, files, address } = await startSite(bundle("../ai-sdk/picture-app.tsx"), options);
  const page = await newPage();
  const png = (await takeScreenshot(page)).toString("base64");
  const file = { type: "file", mediaType: "image/png", url: `data:image/png;base64,${png}` };
  await gateway.append("s", { type: "user/message", data: { id: "u1", content: [file] } });
  async function showsWith(token: string): Promise<void> {
    const link = new RegExp(`^${gateway.url}/v1/sessions/s/files/[^/]+\\?token=${token}$`);
    await expect.poll(() => picturesOn(page)).toEqual([[WIDTH, expect.stringMatching(link)]]);
  }
  async function posted(button: string): Promise<string> {
    const [request] = await Promise.all([page.waitForRequest("**/chat"), page.getByText(button).click()]);
    return request.postData()!;
  }

  Object.assign(files, { "/token": mint(), "/chat": "" });
  await page.goto(address());
  await showsWith(files["/token"]!);
  const token = (files["/token"] = mint("--session", "other"));
  await page.getByText("Reconnect").click();
  await showsWith(token);

  expect(await posted("Send")).not.toContain(token);
  expect(JSON.parse(await posted("Edit"))).toMatchObject({ messages: [{ id: "u1", parts: [file] }] });
});

test("a page that uses the hook has none of the SDK in it", () => {
  expect(Object.keys(metafile.inputs).filter((path) => /node_modules\/(ai|@ai-sdk|zod)\//.test(path))).toEqual([]);
});
