// The versions that requests leave, and switches between them.
import { describe, expect, test } from "vitest";
import type { NodeData } from "../../../clients/typescript/src/index.js";
import { agUiRequest, aiSdkRequest, type RequestOptions } from "../src/index.js";
import { delta, openRun, openStream, START, startWorld, WAYS, type World } from "./support.js";

type Versions = NonNullable<NodeData["user"]["versions"]>;

/** A chat library's way to send the prompt `u1`, to ask for it again, and its backend's way to answer. */
interface Library {
  format: "ai-sdk" | "ag-ui";
  request: (text: string, isAgain: boolean, options?: RequestOptions) => object[];
  answer: (text: string) => object[];
}

const AI_SDK: Library = {
  format: "ai-sdk",
  request(text, isAgain, options) {
    const messages = [{ id: "u1", role: "user", parts: [{ type: "text", text }] }];
    return aiSdkRequest({ messages, trigger: isAgain ? "regenerate-message" : "submit-message" }, options);
  },
  answer: (text) => [{ type: "start", messageId: text }, delta(text), { type: "finish" }],
};

const AG_UI: Library = {
  format: "ag-ui",
  request: (content, _, options) => agUiRequest({ messages: [{ id: "u1", role: "user", content }] }, options),
  answer: (text) => [
    { type: "RUN_STARTED", runId: text },
    { type: "TEXT_MESSAGE_CHUNK", messageId: text, delta: text },
    { type: "RUN_FINISHED", runId: text },
  ],
};

async function versionsIn({ gateway }: World): Promise<Versions> {
  const prompt = (await gateway.view("s")).find(({ kind }) => kind === "user")!;
  return (prompt.data as NodeData["user"]).versions ?? {};
}

/** The story, and the first prompt's place among its edits and its answers. */
async function told(world: World): Promise<string> {
  const { prompt, answer } = await versionsIn(world);
  const places = [prompt, answer].map((list) => (list ? `${list.shown + 1}/${list.ids.length}` : "-"));
  return `${places.join(" ")} ${await world.story()}`;
}

describe.each([AI_SDK, AG_UI])("with $format", ({ format, request, answer }) => {
  test("a regenerate is a version of the answer and an edit one of the prompt, also after a switch", async () => {
    const world = await startWorld();
    const foldgate = world.producer("node-redis", { url: world.gateway.url });
    async function ask(prompt: string, isAgain: boolean, reply: string): Promise<string> {
      await foldgate.run("s", answer(reply), { request: request(prompt, isAgain) });
      const { messages } = await foldgate.history<{ id: string }>("s", format);
      expect(messages.map(({ id }) => id)).toEqual(["u1", reply]);
      return told(world);
    }
    expect(await ask("Hi", false, "One")).toBe("- - idle: > Hi | One | [completed]");
    expect(await ask("Hi", true, "Two")).toBe("- 2/2 idle: > Hi | Two | [completed]");
    expect(await ask("Hey", false, "Three")).toBe("2/2 - idle: > Hey | Three | [completed]");
    await foldgate.switchTo("s", (await versionsIn(world)).prompt!.ids[0]!);
    await foldgate.switchTo("s", (await versionsIn(world)).answer!.ids[0]!);
    expect(await told(world)).toBe("1/2 1/2 idle: > Hi | One | [completed]");
    expect(await ask("Hi", true, "Four")).toBe("1/2 3/3 idle: > Hi | Four | [completed]");
    expect(await ask("Ho", false, "Five")).toBe("3/3 - idle: > Ho | Five | [completed]");
  });

  test("with `discard`, neither leaves a version", async () => {
    const world = await startWorld();
    for (const [nth, prompt] of ["Hi", "Hi", "Hey"].entries()) {
      await world.producer().run("s", answer(`${nth}`), { request: request(prompt, nth === 1, { discard: true }) });
      expect(await told(world)).toBe(`- - idle: > ${prompt} | ${nth} | [completed]`);
    }
    expect(() => request("Hi", false, { discard: "yes" as never })).toThrow("`discard` must be true or false");
  });
});

test("an AG-UI agent that repeats the history after a switch adds no row and no version", async () => {
  const world = await startWorld();
  const foldgate = world.producer("gateway");
  for (const reply of ["One", "Two"])
    await foldgate.run("s", AG_UI.answer(reply), { request: AG_UI.request("Hi", true) });
  await foldgate.switchTo("s", (await versionsIn(world)).answer!.ids[0]!);
  const messages = [
    ...(await foldgate.history<object>("s", "ag-ui")).messages,
    { id: "u2", role: "user", content: "And?" },
  ];
  const [started, text, finished] = AG_UI.answer("More");
  const snapshot = {
    type: "MESSAGES_SNAPSHOT",
    messages: [...messages, { id: "More", role: "assistant", content: "More" }],
  };
  const events = [{ ...started, input: { messages } }, text!, snapshot, finished!];
  await foldgate.run("s", events, { request: agUiRequest({ messages }) });
  expect(await told(world)).toBe("- 1/2 idle: > Hi | One | [completed] | > And? | More | [completed]");
  await foldgate.switchTo("s", (await versionsIn(world)).answer!.ids[1]!);
  expect(await told(world)).toBe("- 2/2 idle: > Hi | Two | [completed]");
});

test.each(WAYS)(
  "through %s, a switch aborts a run and its lanes, and their version is kept as stopped",
  async (way) => {
    const world = await startWorld();
    const foldgate = world.producer(way);
    await foldgate.run("s", AI_SDK.answer("One"), { request: AI_SDK.request("Hi", false) });
    const run = await openRun(foldgate, "s", { request: AI_SDK.request("Hi", true) });
    const lane = openStream(START, delta("Half"));
    const piped = run.pipe(lane.stream, { name: "a" });
    await expect.poll(() => told(world)).toBe("- 2/2 running: > Hi | a: Half (streaming)");
    const [first, second] = (await versionsIn(world)).answer!.ids;

    await world.producer(way).switchTo("s", first!);
    await run.write(delta("Late"));
    await piped;
    expect([await run.outcome, run.signal.aborted, lane.isCancelled]).toEqual(["aborted", true, true]);
    expect(await told(world)).toBe("- 1/2 idle: > Hi | One | [completed]");
    await foldgate.switchTo("s", second!);
    expect(await told(world)).toBe("- 2/2 idle: > Hi | a: Half (interrupted) | [aborted]");
    await expect(foldgate.switchTo("s", 1 as never)).rejects.toThrow("`version` must be a text");
  },
);
