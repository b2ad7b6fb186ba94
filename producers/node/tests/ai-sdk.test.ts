// The real AI SDK, on a mock model.
import { execFile } from "node:child_process";
import { join } from "node:path";
import { promisify } from "node:util";
import { convertToModelMessages, generateId, readUIMessageStream, streamText, tool, type UIMessage } from "ai";
import { MockLanguageModelV3 } from "ai/test";
import { expect, test } from "vitest";
import { z } from "zod";
import { aiSdkRequest, type Producer } from "../src/index.js";
import { startWorld } from "./support.js";

type Part = Record<string, unknown>;

const usage = { inputTokens: { total: 1 }, outputTokens: { total: 1 } };
const finish = (unified: string): Part => ({ type: "finish", finishReason: { unified }, usage });
const words = (text: string): Part[] => [
  { type: "text-start", id: "0" },
  ...[...text].map((delta) => ({ type: "text-delta", id: "0", delta })),
];
const says = (text: string): Part[] => [...words(text), { type: "text-end", id: "0" }, finish("stop")];
const user = (id: string, text: string): UIMessage => ({ id, role: "user", parts: [{ type: "text", text }] });

/** A model that sends these parts. Unless they finish, it then waits to be aborted. */
function modelOf(parts: Part[]): MockLanguageModelV3 {
  return new MockLanguageModelV3({
    doStream: ({ abortSignal }) => {
      const stream = new ReadableStream({
        start(controller) {
          for (const part of parts) controller.enqueue(part);
          if (parts.at(-1)?.type === "finish") controller.close();
          else abortSignal?.addEventListener("abort", () => controller.error(abortSignal.reason));
        },
      });
      return Promise.resolve({ stream });
    },
  });
}

const tools = { remove: tool({ inputSchema: z.object({}), needsApproval: true, execute: () => "Removed" }) };

/** The backend. It gives the run's outcome, and the answer as the SDK's own client would hold it. */
async function answer(producer: Producer, messages: UIMessage[], model: MockLanguageModelV3) {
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
    { request: aiSdkRequest({ messages }) },
  );
  let message!: UIMessage;
  for await (message of readUIMessageStream({ stream: copy }));
  return { outcome, message };
}

test("a prompt, an approval, a regenerate of the turn that waits, and an edit", async () => {
  const { producer, story } = await startWorld();
  const call = (toolCallId: string) =>
    modelOf([{ type: "tool-call", toolCallId, toolName: "remove", input: "{}" }, finish("tool-calls")]);
  const history = [user("u1", "Hi")];
  history.push((await answer(producer(), history, modelOf(says("Hello")))).message, user("u2", "Tidy"));
  const opening = "> Hi | Hello | [completed]";

  await answer(producer(), history, call("c1"));
  const { message } = await answer(producer(), history, call("c2"));
  expect(await story()).toBe(`waiting: ${opening} | > Tidy | remove awaiting-approval | ? pending | [blocked]`);

  const parts = message.parts.map((part) =>
    "approval" in part
      ? { ...part, state: "approval-responded", approval: { ...part.approval, approved: true } }
      : part,
  );
  await answer(producer(), [...history, { ...message, parts } as UIMessage], modelOf(says("Done")));
  expect(await story()).toBe(
    `idle: ${opening} | > Tidy | remove completed | ? approved | [blocked] | Done | [completed]`,
  );

  await answer(producer(), [user("u1", "Bye")], modelOf(says("So long")));
  expect(await story()).toBe("idle: > Bye | So long | [completed]");
});

test("a stop from another process aborts the model", async () => {
  const { producer, redis, story } = await startWorld();
  const model = modelOf(words("Once upon"));
  const answering = answer(producer(), [user("u1", "Hi")], model);
  await expect.poll(story).toBe("running: > Hi | Once upon (streaming)");
  await promisify(execFile)(process.execPath, [
    "--import",
    "tsx",
    join(import.meta.dirname, "stop.ts"),
    redis.url,
    "s",
  ]);
  expect((await answering).outcome).toBe("aborted");
  expect(model.doStreamCalls[0]?.abortSignal?.aborted).toBe(true);
  expect(await story()).toBe("idle: > Hi | Once upon (interrupted) | [aborted]");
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
