// assistant-ui in Chromium, on a real gateway and a backend with the AI SDK.
import { once } from "node:events";
import { createServer, request as forward } from "node:http";
import { pipeline } from "node:stream";
import type { Page } from "playwright-core";
import { expect, onTestFinished, test } from "vitest";
import { calls, says, words } from "./ai-sdk/model.js";
import { picturesOn, takeScreenshot, WIDTH } from "./ai-sdk/screenshot.js";
import { startTwoModels } from "./ai-sdk/two-models.js";
import { startWorld, type World } from "./ai-sdk/world.js";
import { shareBrowser } from "./support/browser.js";
import { listen } from "./support/ports.js";
import { bundle } from "./support/site.js";

const newPage = shareBrowser();
const script = bundle("assistant-app.tsx");

/** The page, the gateway and the backend share an origin, as they would behind a proxy. */
async function open({ gateway, api }: World, query = ""): Promise<Page> {
  const server = createServer((request, response) => {
    const { url = "", method, headers } = request;
    if (url === "/app.js") return void response.end(script);
    if (!/^\/(v1|chat)/.test(url))
      return void response.end('<!doctype html><main></main><script src="/app.js"></script>');
    const upstream = forward(new URL(url, url.startsWith("/v1") ? gateway.url : api), { method, headers }, (answer) =>
      pipeline(answer, response.writeHead(answer.statusCode!, answer.headers), () => {}),
    );
    pipeline(
      request,
      upstream.on("error", () => response.destroy()),
      () => {},
    );
  });
  const address = await listen(server);
  onTestFinished(() => server.close().closeAllConnections());
  const page = await newPage();
  await page.goto(`${address}/${query}`);
  return page;
}

/** Waits until the page's messages are these. An answer has its status in front. */
function shows(page: Page, ...expected: string[]): Promise<void> {
  const read = (): Promise<string[]> =>
    page
      .getByRole("article")
      .evaluateAll((articles: HTMLElement[]) =>
        articles.map(({ dataset, innerText }) =>
          `${dataset.status ?? ">"} ${innerText.replace(/[●\s]+/g, " ")}`.trim(),
        ),
      );
  return expect.poll(read).toEqual(expected);
}

const press = (page: Page, name: string): Promise<void> => page.getByRole("button", { name }).last().click();

async function send(page: Page, text: string, box = "prompt"): Promise<void> {
  await page.getByRole("textbox", { name: box }).fill(text);
  await press(page, `Send ${box}`);
}

test("a person sends, stops, regenerates and edits, with a file, and a second tab keeps in step", async () => {
  const world = await startWorld(words("Once upon").slice(0, -1), says("A short tale."), says("A poem."));
  const [page, other] = [await open(world), await open(world)];
  const [chooser] = await Promise.all([page.waitForEvent("filechooser"), press(page, "Attach")]);
  await chooser.setFiles({ name: "cat.png", mimeType: "image/png", buffer: Buffer.from("a picture") });
  await send(page, "Tell a tale");
  await shows(other, "> cat.png Tell a tale", "running Once upon");
  await press(other, "Stop");
  await shows(page, "> cat.png Tell a tale", "incomplete Once upon");

  await press(page, "Again");
  await shows(page, "> cat.png Tell a tale", "complete A short tale. 2/2");
  await press(page, "Edit");
  await send(page, "Make it a poem", "edit");
  for (const tab of [page, other]) await shows(tab, "> cat.png Make it a poem 2/2", "complete A poem.");
  const file = { type: "file", mediaType: "image/png", url: `data:image/png;base64,${btoa("a picture")}` };
  expect(world.requests.at(-1)!.body.messages).toMatchObject([{ parts: [file, { text: "Make it a poem" }] }]);
});

test("the branch picker walks through edits and reloads, also in a tab that never saw them", async () => {
  const world = await startWorld(...["One.", "More.", "Two.", "Three.", "Four.", "Five."].map(says));
  const page = await open(world);
  await send(page, "Hi");
  await shows(page, "> Hi", "complete One.");
  await send(page, "And?");
  await shows(page, "> Hi", "complete One.", "> And?", "complete More.");
  await page.getByRole("button", { name: "Again" }).first().click();
  await shows(page, "> Hi", "complete Two. 2/2");
  await press(page, "Again");
  await shows(page, "> Hi", "complete Three. 3/3");
  await press(page, "Edit");
  await send(page, "Hey", "edit");
  await shows(page, "> Hey 2/2", "complete Four.");

  const other = await open(world);
  const pick = async (tab: Page, button: string, ...expected: string[]): Promise<void> => {
    await press(tab, button);
    for (const each of [page, other]) await shows(each, ...expected);
  };
  await pick(other, "Previous of user", "> Hi 1/2", "complete Three. 3/3");
  await pick(other, "Previous of assistant", "> Hi 1/2", "complete Two. 2/3");
  await pick(page, "Previous of assistant", "> Hi 1/2", "complete One. 1/3", "> And?", "complete More.");
  expect(await page.getByRole("button", { name: "Previous of assistant" }).isDisabled()).toBe(true);
  await pick(page, "Again", "> Hi 1/2", "complete One. 1/3", "> And?", "complete Five. 2/2");
  await pick(other, "Next of user", "> Hey 2/2", "complete Four.");

  world.interceptSwitch = () => 503;
  await press(page, "Previous of user");
  await shows(page, "> Hey 2/2", "complete Four.", "incomplete Too busy");
  world.interceptSwitch = undefined;
  await pick(page, "Again", "> Hi 1/2", "complete One. 1/3", "> And?", "complete Five. 2/2");
});

test("a screenshot is a picture after a reload, at its time, and an edit keeps its bytes and the metadata", async () => {
  const world = await startWorld(says("Two."));
  const png = (await takeScreenshot(await newPage())).toString("base64");
  const file = { type: "file", mediaType: "image/png", filename: "a.png", url: `data:image/png;base64,${png}` };
  const metadata = { page: "/cart" };
  const content = [file, { type: "text", text: "Look" }];
  await world.gateway.append("s", { type: "user/message", data: { id: "u1", content, metadata } });
  const page = await open(world);
  const pictures = [[WIDTH, expect.stringContaining("/v1/sessions/s/files/")]];
  await expect.poll(() => picturesOn(page)).toEqual(pictures);
  const { at } = (await world.gateway.view("s")).find(({ kind }) => kind === "user")!;
  expect(await page.getByRole("article").first().getAttribute("data-created")).toBe(String(at));

  await press(page, "Edit");
  await send(page, "Look again", "edit");
  await shows(page, "> a.png Look again 2/2", "complete Two.");
  await expect.poll(() => picturesOn(page)).toEqual(pictures);
  const { messages } = await world.producer.history("s", "ai-sdk");
  expect(messages[0]).toEqual({
    id: "u1",
    role: "user",
    parts: [file, { type: "text", text: "Look again" }],
    metadata,
  });
});

test("a person approves, denies, and gives a call's result", async () => {
  const world = await startWorld(
    calls(["c1", "remove"]),
    calls(["c2", "remove"]),
    calls(["c3", "locate"]),
    says("Done."),
  );
  const page = await open(world);
  await send(page, "Tidy up");
  await shows(page, "> Tidy up", "requires-action AllowDeny");
  await press(page, "Allow");
  await shows(page, "> Tidy up", 'requires-action remove: "Removed" AllowDeny');
  await press(page, "Deny");
  await press(page, "Answer");
  await shows(page, "> Tidy up", 'complete remove: "Removed" remove: "The call was denied." locate: "Oslo" Done.');
  expect(await page.getByTitle("Not that one").innerText()).toContain("denied");
});

test("of two answers side by side, one streams while the other is approved and ends", async () => {
  const page = await open(await startTwoModels([words("Thinking")], [calls(["c1", "remove"]), says("Done.")]));
  await send(page, "Tidy up");
  await shows(page, "> Tidy up", "running Thinking", "requires-action AllowDeny");
  await press(page, "Allow");
  await shows(page, "> Tidy up", "running Thinking", 'complete remove: "Removed" Done.');
  expect(await page.locator("[data-name]").evaluateAll((all) => all.map(({ dataset }) => dataset.name))).toEqual([
    "a",
    "b",
  ]);
  await press(page, "Stop");
  await shows(page, "> Tidy up", "incomplete Thinking", 'complete remove: "Removed" Done.');
});

test("a lane's parts have its name, and an answer goes on running above a queued prompt", async () => {
  const world = await startWorld();
  const { producer, signal } = world;
  const page = await open(world);
  const chunks = (delta: string): object[] => [
    { type: "start" },
    { type: "text-delta", id: "0", delta },
    { type: "finish" },
  ];
  const run = producer.run(
    "s",
    async ({ pipe, signal }) => {
      for (const name of ["x", "y"]) await pipe(chunks(`From ${name}.`), { name });
      await producer.append("s", { type: "prompt/queued", data: { id: "u2", content: "Next" } });
      await once(signal, "abort");
    },
    { signal },
  );
  world.runs.push(run);
  // assistant-ui puts an empty answer after a prompt, for as long as the thread is running.
  await shows(page, "running From x. From y.", "> Next", "running");
  expect(await page.getByRole("article").first().getAttribute("data-parents")).toBe("x,y");
  await press(page, "Stop");
  await shows(page, "incomplete From x. From y.", "> Next");
  expect(await page.getByRole("textbox", { name: "prompt" }).inputValue()).toBe("");
});

test("a prompt that the backend turns down stays, with the cause, and can be tried again", async () => {
  const world = await startWorld(says("Hello."));
  world.intercept = () => 503;
  const page = await open(world);
  await send(page, "Hi");
  await shows(page, "> Hi", "incomplete Too busy");
  world.intercept = undefined;
  await press(page, "Again");
  await shows(page, "> Hi", "complete Hello.");
});

test("a conversation that the gateway refuses says why, and doesn't look new", async () => {
  const page = await open(await startWorld(), "?window=-1");
  await expect.poll(() => page.getByRole("alert").innerText()).toContain("window");
});

test("an AG-UI log shows with its reused ids and its error, pages back, and a token renders one message", async () => {
  const world = await startWorld();
  const { append } = world.gateway;
  const prompt = (id: string): unknown => ({ type: "user/message", data: { id, content: id } });
  const text = (messageId: string, delta: string): unknown => ({ type: "TEXT_MESSAGE_CHUNK", messageId, delta });
  const call = (content: string): unknown[] => [
    { type: "TOOL_CALL_START", toolCallId: "c", toolCallName: "ls" },
    { type: "TOOL_CALL_END", toolCallId: "c" },
    { type: "TOOL_CALL_RESULT", toolCallId: "c", messageId: content, content },
  ];
  await append("s", prompt("one"), { type: "RUN_STARTED", runId: "1" }, ...call("a"), ...call("b"));
  await append("s", { type: "RUN_ERROR", message: "Overloaded" });
  await append("s", prompt("two"), { type: "RUN_STARTED", runId: "2" }, text("m", "Hel"));
  const page = await open(world, "?window=2");
  await shows(page, "> two", "running Hel");
  await press(page, "Earlier");
  const earlier = ["> one", 'incomplete ls: "a" ls: "b" foldgate-notice Overloaded', "> two"];
  await shows(page, ...earlier, "running Hel");

  await page.evaluate(() => window.renders.splice(0));
  await append("s", text("m", "lo"));
  await shows(page, ...earlier, "running Hello");
  expect(await page.evaluate(() => window.renders)).toEqual(["m"]);
});
