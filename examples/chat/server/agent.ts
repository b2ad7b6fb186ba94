// An ordinary AI SDK agent, which knows nothing of Foldgate.
import { convertToModelMessages, generateId, stepCountIs, streamText, tool, type UIMessage } from "ai";
import { z } from "zod";
import { mockModel } from "./mock-model.js";
import { settings } from "./settings.js";

/** Both only pretend. */
const tools = {
  getWeather: tool({
    description: "Gives the weather in a city.",
    inputSchema: z.object({ city: z.string() }),
    execute: ({ city }) => ({ city, celsius: 14, sky: "light rain" }),
  }),
  sendEmail: tool({
    description: "Sends an email.",
    inputSchema: z.object({ to: z.string(), subject: z.string(), body: z.string() }),
    needsApproval: true,
    execute({ to }) {
      console.log(`Pretending to email ${to}`);
      return { sentTo: to };
    },
  }),
};

export async function answer(history: UIMessage[], abortSignal: AbortSignal): Promise<AsyncIterable<object>> {
  const result = streamText({
    model: settings.MODEL ?? mockModel(),
    system: "You are a helpful assistant. Be brief. If a tool call is denied, don't try it again.",
    messages: await convertToModelMessages(history),
    tools,
    stopWhen: stepCountIs(8),
    abortSignal,
  });
  // With the history, an answer that resumes after an approval keeps its id.
  return result.toUIMessageStream({ originalMessages: history, generateMessageId: generateId });
}
