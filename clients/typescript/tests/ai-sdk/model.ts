// The real AI SDK, on a mock model whose steps a test gives.
import { tool } from "ai";
import { MockLanguageModelV3 } from "ai/test";
import { z } from "zod";

export type Step = Record<string, unknown>[];

const usage = { inputTokens: { total: 1 }, outputTokens: { total: 1 } };
export const finish = (unified = "stop"): Step => [{ type: "finish", finishReason: { unified }, usage }];

export const words = (text: string, type = "text"): Step => [
  { type: `${type}-start`, id: "0" },
  ...text.split(/(?= )/).map((delta) => ({ type: `${type}-delta`, id: "0", delta })),
  { type: `${type}-end`, id: "0" },
];

export const says = (text: string): Step => [...words(text), ...finish()];

/** Each call is an id, a tool's name and its input. */
export const calls = (...list: [string, string, object?][]): Step => [
  ...list.map(([toolCallId, toolName, input = {}]) => ({
    type: "tool-call",
    toolCallId,
    toolName,
    input: JSON.stringify(input),
  })),
  ...finish("tool-calls"),
];

/** It takes one step from the list for each request. After a step that doesn't finish, it waits to be aborted. */
export function modelOf(steps: Step[]): MockLanguageModelV3 {
  return new MockLanguageModelV3({
    doStream: ({ abortSignal }) => {
      const step = steps.shift() ?? [];
      const stream = new ReadableStream({
        start(controller) {
          for (const part of step) controller.enqueue(part);
          if (step.at(-1)?.type === "finish") controller.close();
          else abortSignal?.addEventListener("abort", () => controller.error(abortSignal.reason));
        },
      });
      return Promise.resolve({ stream });
    },
  });
}

export const LARGE = "x".repeat(40_000);

const inputSchema = z.object({ path: z.string().optional() });
export const tools = {
  stat: tool({ inputSchema, execute: ({ path }) => ({ path, size: 3 }) }),
  read: tool({ inputSchema, execute: () => LARGE }),
  crash: tool({ inputSchema, execute: (): Promise<string> => Promise.reject(new Error("Broken")) }),
  remove: tool({ inputSchema, needsApproval: true, execute: () => "Removed" }),
  /** The browser runs this one. */
  locate: tool({ inputSchema, outputSchema: z.string() }),
};
