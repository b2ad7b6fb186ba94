// Every backend by its name, as a function of the mock providers' URL.
import { aiSdkAnthropicBackend, aiSdkOpenAiBackend } from "./ai-sdk.js";
import { anthropicBackend } from "./anthropic.js";
import type { Backend } from "./backend.js";
import { chatBackend, responsesBackend } from "./openai.js";

export const BACKENDS = {
  anthropic: anthropicBackend,
  responses: responsesBackend,
  "chat (reasoning)": (url: string): Backend => chatBackend(url, "reasoning"),
  "chat (reasoning_details)": (url: string): Backend => chatBackend(url, "reasoning_details"),
  "chat (extra_content)": (url: string): Backend => chatBackend(url, "extra_content"),
  "ai (anthropic)": aiSdkAnthropicBackend,
  "ai (openai)": aiSdkOpenAiBackend,
};
export type BackendName = keyof typeof BACKENDS;
