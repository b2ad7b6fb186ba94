// Backends on the AI SDK, with its real providers.
import { createAnthropic } from "@ai-sdk/anthropic";
import { createOpenAI } from "@ai-sdk/openai";
import {
  convertToModelMessages,
  generateId,
  jsonSchema,
  type LanguageModel,
  type ModelMessage,
  streamText,
  tool,
  type UIMessage,
  validateUIMessages,
} from "ai";
import { aiSdkRequest, type Producer } from "../../src/index.js";
import { type Backend, needsApproval, SCHEMA, SESSION, SHOP, TOOL_NAMES } from "./backend.js";

// A provider warns of each reasoning part of another's that it leaves out.
globalThis.AI_SDK_LOG_WARNINGS = false;

const inputSchema = jsonSchema<{ item?: string }>(SCHEMA);
const tools = Object.fromEntries(
  TOOL_NAMES.map((name) => [
    name,
    tool({ inputSchema, needsApproval: needsApproval(name), execute: async (input) => SHOP[name](input) }),
  ]),
);
const providerOptions = {
  anthropic: { thinking: { type: "enabled", budgetTokens: 1024 } },
  openai: { store: false, forceReasoning: true, include: ["reasoning.encrypted_content"] },
};

export const aiSdkAnthropicBackend = (url: string): Backend =>
  backendOf("/v1/messages", createAnthropic({ apiKey: "dummy", baseURL: `${url}/v1` })("mock"));

export const aiSdkOpenAiBackend = (url: string): Backend =>
  backendOf("/v1/responses", createOpenAI({ apiKey: "dummy", baseURL: `${url}/v1` }).responses("mock"));

const history = async (foldgate: Producer): Promise<UIMessage[]> =>
  validateUIMessages({ messages: (await foldgate.history(SESSION, "ai-sdk")).messages });

/**
 * The SDK sends a denial as a plain result at first, and as an error in every later request, whatever the store. That
 * would break the signatures that follow it.
 */
function withDenialsAsErrors(message: ModelMessage): ModelMessage {
  if (message.role !== "tool") return message;
  const content = message.content.map((part): typeof part =>
    part.type === "tool-result" && part.output.type === "execution-denied"
      ? { ...part, output: { type: "error-text", value: part.output.reason ?? "Tool call execution denied." } }
      : part,
  );
  return { ...message, content };
}

function backendOf(path: string, model: LanguageModel): Backend {
  return {
    path,
    prompt(id, text, png) {
      const files = png ? [{ type: "file", mediaType: "image/png", url: `data:image/png;base64,${png}` }] : [];
      return aiSdkRequest({ messages: [{ id, role: "user", parts: [...files, { type: "text", text }] }] });
    },
    async decide(foldgate, verdicts) {
      const messages = await history(foldgate);
      const left = [...verdicts];
      for (const part of messages.at(-1)!.parts) {
        if (!("state" in part) || part.state !== "approval-requested") continue;
        Object.assign(part, { state: "approval-responded", approval: { ...part.approval, ...left.shift() } });
      }
      return aiSdkRequest({ messages });
    },
    agent:
      (foldgate) =>
      async ({ write, signal }) => {
        // One step a call, where `stopWhen` would build the later requests from the SDK's memory.
        for (let goesOn = true; goesOn;) {
          const messages = await history(foldgate);
          const result = streamText({
            model,
            tools,
            providerOptions,
            messages: await convertToModelMessages(messages),
            prepareStep: (step) => ({ messages: step.messages.map(withDenialsAsErrors) }),
            maxOutputTokens: 2048,
            maxRetries: 0,
            abortSignal: signal,
          });
          const chunks = result.toUIMessageStream({ originalMessages: messages, generateMessageId: generateId });
          for await (const chunk of chunks) await write(chunk);
          const calls = await result.toolCalls;
          goesOn = calls.length > 0 && !calls.some(({ toolName }) => needsApproval(toolName));
        }
      },
  };
}
