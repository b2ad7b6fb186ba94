// A model that needs no key. It goes by a few words in the last prompt.
import { generateId, type LanguageModel, simulateReadableStream } from "ai";
import { MockLanguageModelV3 } from "ai/test";

type Model = MockLanguageModelV3;
type Prompt = Parameters<Model["doStream"]>[0]["prompt"];
type Chunk = Awaited<ReturnType<Model["doStream"]>>["stream"] extends ReadableStream<infer T> ? T : never;

export function mockModel(): LanguageModel {
  return new MockLanguageModelV3({
    doStream: ({ prompt }) =>
      Promise.resolve({ stream: simulateReadableStream({ chunks: reply(prompt), chunkDelayInMs: 35 }) }),
  });
}

function reply(history: Prompt): Chunk[] {
  const last = history.at(-1);
  const result = last?.role === "tool" && last.content.find((part) => part.type === "tool-result");
  if (result) {
    if (result.output.type !== "json") return say("All right, I have not done that.");
    return say(result.toolName === "sendEmail" ? "The email is on its way." : "It is **14 °C** with light rain.");
  }
  const prompts = history.flatMap(({ role, content }) =>
    role === "user" ? content.map((part) => (part.type === "text" ? part.text : "")).join("") : [],
  );
  const prompt = prompts.at(-1) ?? "";
  if (/email/i.test(prompt)) {
    const email = { to: "team@example.com", subject: "Friday's release", body: "It is ready, and ships at noon." };
    return call("I have a draft. It needs your approval.", "sendEmail", email);
  }
  if (/weather/i.test(prompt))
    return call("Let me look.", "getWeather", { city: / in (\w+)/.exec(prompt)?.[1] ?? "Oslo" });
  const count = /count to (\d+)/i.exec(prompt)?.[1];
  if (count) return say(Array.from({ length: Math.min(+count, 10_000) }, (_, index) => index + 1).join(", "));
  return say(
    `I am a mock model, and I have read your prompts from the log: ${prompts.map((text) => `“${text}”`).join(", ")}.` +
      ` My lucky number this time is ${Math.floor(Math.random() * 1000)}.\n\nAsk me:\n\n` +
      "- for the **weather**, and I call a tool\n- to send an **email**, which you must approve\n" +
      "- to **count to 1000**, which leaves time to stop me, reload, or kill my worker",
  );
}

function say(text: string): Chunk[] {
  return [...words(text), finish("stop")];
}

function call(text: string, toolName: string, input: object): Chunk[] {
  const toolCall = { type: "tool-call", toolCallId: generateId(), toolName, input: JSON.stringify(input) } as const;
  return [...words(text), toolCall, finish("tool-calls")];
}

function words(text: string): Chunk[] {
  const deltas = text.split(/(?= )/).map((delta): Chunk => ({ type: "text-delta", id: "text", delta }));
  return [{ type: "text-start", id: "text" }, ...deltas, { type: "text-end", id: "text" }];
}

function finish(unified: "stop" | "tool-calls"): Chunk {
  const inputTokens = { total: 0, noCache: 0, cacheRead: 0, cacheWrite: 0 };
  const outputTokens = { total: 0, text: 0, reasoning: 0 };
  return { type: "finish", finishReason: { unified, raw: undefined }, usage: { inputTokens, outputTokens } };
}
