// Native events, for a log of one turn with one step.
const STEP = { turn: 1, step: 1 };

export const prompt = (content: string): unknown => ({ type: "user/message", data: { content } });

export const startTurn = (content: string): unknown[] => [
  { type: "turn/start", data: { turn: 1 } },
  { type: "step/start", data: STEP },
  prompt(content),
];

export const endTurn: unknown[] = [
  { type: "step/end", data: STEP },
  { type: "turn/end", data: { turn: 1, reason: { kind: "completed" } } },
];

const chunk = (chunk: unknown): unknown => ({ type: "assistant/chunk", data: { ...STEP, chunk } });
export const reasoning = (text: string): unknown => chunk({ type: "reasoning-delta", index: 0, text });
export const delta = (text: string): unknown => chunk({ type: "text-delta", index: 1, text });

export const message = (content: unknown): unknown => ({
  type: "assistant/message",
  data: { ...STEP, message: { role: "assistant", content } },
});

export const toolCall = (name: string, args: string): unknown => ({
  type: "tool/call",
  data: { ...STEP, callId: "c1", name, arguments: args },
});

export const toolResult = (text: string): unknown => ({
  type: "tool/result",
  data: {
    ...STEP,
    message: {
      role: "tool",
      toolCallId: "c1",
      content: [{ type: "text", text }],
      source: { kind: "tool", callId: "c1" },
    },
  },
});

export const askApproval = (reason: string): unknown => ({
  type: "approval/asked",
  data: { id: "a1", callId: "c1", toolName: "shell", reason },
});

export const heartbeat: unknown = { type: "heartbeat" };
