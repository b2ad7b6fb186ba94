// The real AI SDK, on a mock model.
import { execFile } from "node:child_process";
import { join } from "node:path";
import { promisify } from "node:util";
import { convertToModelMessages, generateId, readUIMessageStream, streamText, type UIMessage } from "ai";
import type { MockLanguageModelV3 } from "ai/test";
import { expect, test } from "vitest";
import { aiSdkRequest, type Producer, type RunOptions } from "../src/index.js";
import { approved, calls, modelOf, says, toolsOf, user, words } from "./model.js";
import { startWorld, type World } from "./support.js";

const tools = toolsOf(() => "Removed");

async function stopFromAnotherProcess({ redis }: World, ...writer: string[]): Promise<void> {
  const program = join(import.meta.dirname, "stop.ts");
  await promisify(execFile)(process.execPath, ["--import", "tsx", program, redis.url, "s", ...writer]);
}

/** The backend. It gives the run's outcome, and the answer as the SDK's own client would hold it. */
async function answer(producer: Producer, messages: UIMessage[], model: MockLanguageModelV3, options?: RunOptions) {
  let copy!: Parameters<typeof readUIMessageStream>[0]["stream"];
  const outcome = await producer.run(
    "s",
    async ({ signal }) => {
      const result = streamText({
        model,
        tools,
        messages: await convertToModelMessages(messages),
        abortSignal: signal,
      });
      const streams = result.toUIMessageStream({ originalMessages: messages, generateMessageId: generateId }).tee();
      copy = streams[1];
      return streams[0];
    },
    { request: aiSdkRequest({ messages }), ...options },
  );
  let message!: UIMessage;
  for await (message of readUIMessageStream({ stream: copy }));
  return { outcome, message };
}

test("a prompt, an approval, a regenerate of the turn that waits, and an edit", async () => {
  const { producer, story } = await startWorld();
  const history = [user("u1", "Hi")];
  history.push((await answer(producer(), history, modelOf(says("Hello")))).message, user("u2", "Tidy"));
  const opening = "> Hi | Hello | [completed]";

  await answer(producer(), history, modelOf(calls("c1")));
  const { message } = await answer(producer(), history, modelOf(calls("c2")));
  expect(await story()).toBe(`waiting: ${opening} | > Tidy | remove awaiting-approval | ? pending | [blocked]`);

  await answer(producer(), [...history, approved(message)], modelOf(says("Done")));
  expect(await story()).toBe(
    `idle: ${opening} | > Tidy | remove completed | ? approved | [blocked] | Done | [completed]`,
  );

  await answer(producer(), [user("u1", "Bye")], modelOf(says("So long")));
  expect(await story()).toBe("idle: > Bye | So long | [completed]");
});

test("a stop from another process aborts the model", async () => {
  const world = await startWorld();
  const { producer, story } = world;
  const model = modelOf(words("Once upon"));
  const answering = answer(producer(), [user("u1", "Hi")], model);
  await expect.poll(story).toBe("running: > Hi | Once upon (streaming)");
  await stopFromAnotherProcess(world);
  expect((await answering).outcome).toBe("aborted");
  expect(model.doStreamCalls[0]?.abortSignal?.aborted).toBe(true);
  expect(await story()).toBe("idle: > Hi | Once upon (interrupted) | [aborted]");
});

test.each(["node-redis", "gateway"] as const)(
  "through %s, two models answer one prompt, and one is stopped from another process",
  async (way) => {
    const world = await startWorld();
    const { producer, gateway, story } = world;
    let goOn!: () => void;
    const gate = new Promise<void>((resolve) => (goOn = resolve));
    const [slow, fast] = [modelOf(words("Once upon")), modelOf(words("In brief"), gate)];
    const first = answer(producer(way), [user("u1", "Hi")], slow, { beside: true, name: "slow" });
    await expect.poll(story).toBe("running: > Hi | slow: Once upon (streaming)");
    const second = answer(producer(way), [user("u1", "Hi")], fast, { beside: true, name: "fast" });
    await expect.poll(story).toBe("running: > Hi | slow: Once upon (streaming) | fast: In brief (streaming)");

    const run = (await gateway.view("s")).find(({ kind }) => kind === "run");
    const { openTurns } = run?.data as { openTurns: { name?: string; writer?: string }[] };
    await stopFromAnotherProcess(world, openTurns.find(({ name }) => name === "slow")!.writer!);
    expect((await first).outcome).toBe("aborted");
    expect([slow, fast].map((model) => model.doStreamCalls[0]?.abortSignal?.aborted)).toEqual([true, false]);
    goOn();
    expect((await second).outcome).toBe("completed");
    expect(await story()).toBe(
      "idle: > Hi | slow: Once upon (interrupted) | fast: In brief | slow: [aborted] | fast: [completed]",
    );
  },
);

test("two models stream at once as the lanes of one run, whose parts have the same ids", async () => {
  const { producer, story } = await startWorld();
  const texts = { a: "The first of two answers", b: "And this is the second" };
  const outcome = await producer("node-redis", { mergeMs: 0 }).run(
    "s",
    ({ pipe, signal }) =>
      Promise.all(
        Object.entries(texts).map(([name, text]) =>
          pipe(streamText({ model: modelOf(says(text)), prompt: "Hi", abortSignal: signal }).toUIMessageStream(), {
            name,
          }),
        ),
      ),
    { request: aiSdkRequest({ messages: [user("u1", "Hi")] }) },
  );
  expect(outcome).toBe("completed");
  expect((await story()).split(" | ").sort()).toEqual(["[completed]", `a: ${texts.a}`, `b: ${texts.b}`, "idle: > Hi"]);
});

test("an exception fails the run and reaches the caller, and viewers are told only what is allowed", async () => {
  const { producer, story } = await startWorld();
  const error = new Error("secret");
  async function* agent() {
    for await (const chunk of streamText({ model: modelOf(says("Half")), prompt: "Hi" }).toUIMessageStream()) {
      if (chunk.type === "text-end") throw error;
      yield chunk;
    }
  }
  await expect(producer().run("s", agent)).rejects.toBe(error);
  expect(await story()).toBe("failed: Half (interrupted) | ! The run failed. | [error]");

  const described = producer("node-redis", { describeError: () => "Try again." });
  await expect(described.run("early", () => Promise.reject(error))).rejects.toBe(error);
  expect(await story("early")).toBe("failed: ! Try again. | [error]");
});
