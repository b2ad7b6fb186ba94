// A backend on Anthropic's own SDK.
import Anthropic from "@anthropic-ai/sdk";
import { type Backend, SCHEMA, TOOL_NAMES } from "./backend.js";
import { toolLoop } from "./tool-loop.js";

const blocksOf = ({ content }: Anthropic.MessageParam) => (typeof content === "string" ? [] : content);

export function anthropicBackend(url: string): Backend {
  const client = new Anthropic({ apiKey: "dummy", authToken: null, baseURL: url, maxRetries: 0 });
  const tools = TOOL_NAMES.map((name) => ({ name, input_schema: SCHEMA }));
  const thinking = { type: "enabled", budget_tokens: 1024 } as const;
  return toolLoop<Anthropic.MessageParam>({
    path: "/v1/messages",
    format: "anthropic",
    prompt: (text, png) => ({
      role: "user",
      content: png
        ? [
            { type: "image", source: { type: "base64", media_type: "image/png", data: png } },
            { type: "text", text },
          ]
        : text,
    }),
    stream: (messages, signal) =>
      client.messages.create({ model: "mock", max_tokens: 2048, thinking, tools, messages, stream: true }, { signal }),
    calls: (message) =>
      blocksOf(message).flatMap((block) =>
        block.type === "tool_use" ? { ...block, input: block.input as object } : [],
      ),
    answered: (message) =>
      blocksOf(message).flatMap((block) => (block.type === "tool_result" ? block.tool_use_id : [])),
    result: (tool_use_id, content) => ({ role: "user", content: [{ type: "tool_result", tool_use_id, content }] }),
  });
}
