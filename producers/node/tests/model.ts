// A mock model for the real AI SDK, and the messages and tool that go with it.
import { tool, type ToolSet, type UIMessage } from "ai";
import { MockLanguageModelV3 } from "ai/test";
import { z } from "zod";

type Part = Record<string, unknown>;

const usage = { inputTokens: { total: 1 }, outputTokens: { total: 1 } };
const finish = (unified: string): Part => ({ type: "finish", finishReason: { unified }, usage });
const ENDING = [{ type: "text-end", id: "0" }, finish("stop")];

export const words = (text: string): Part[] => [
  { type: "text-start", id: "0" },
  ...[...text].map((delta) => ({ type: "text-delta", id: "0", delta })),
];
export const says = (text: string): Part[] => [...words(text), ...ENDING];
export const calls = (toolCallId: string): Part[] => [
  { type: "tool-call", toolCallId, toolName: "remove", input: "{}" },
  finish("tool-calls"),
];

/** A model that sends these parts. Unless they finish, it then waits to be aborted, or for `gate` to end its text. */
export function modelOf(parts: Part[], gate?: Promise<void>): MockLanguageModelV3 {
  return new MockLanguageModelV3({
    doStream: ({ abortSignal }) => {
      const stream = new ReadableStream({
        start(controller) {
          const send = (parts: Part[]): void => {
            for (const part of parts) controller.enqueue(part);
            if (parts.at(-1)?.type === "finish") controller.close();
          };
          send(parts);
          abortSignal?.addEventListener("abort", () => controller.error(abortSignal.reason));
          void gate?.then(() => send(ENDING));
        },
      });
      return Promise.resolve({ stream });
    },
  });
}

export const toolsOf = (execute: () => string | Promise<string>): ToolSet => ({
  remove: tool({ inputSchema: z.object({}), needsApproval: true, execute }),
});

export const user = (id: string, text: string): UIMessage => ({ id, role: "user", parts: [{ type: "text", text }] });

/** The message as a tab posts it once the person has said yes. */
export function approved(message: UIMessage): UIMessage {
  const parts = message.parts.map((part) =>
    "approval" in part
      ? { ...part, state: "approval-responded", approval: { ...part.approval, approved: true } }
      : part,
  );
  return { ...message, parts } as UIMessage;
}
