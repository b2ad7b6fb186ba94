// Backends on OpenAI's own SDK, one for each of its APIs.
import OpenAI from "openai";
import { type Backend, SCHEMA, TOOL_NAMES } from "./backend.js";
import { type Call, toolLoop } from "./tool-loop.js";

const clientOf = (url: string) => new OpenAI({ apiKey: "dummy", baseURL: `${url}/v1`, maxRetries: 0 });

const callOf = (id: string, call: { name: string; arguments: string }): Call => ({
  id,
  name: call.name,
  input: JSON.parse(call.arguments) as object,
});

export function responsesBackend(url: string): Backend {
  const client = clientOf(url);
  const tools = TOOL_NAMES.map((name) => ({ type: "function" as const, name, parameters: SCHEMA, strict: false }));
  return toolLoop<OpenAI.Responses.ResponseInputItem>({
    path: "/v1/responses",
    format: "openai-responses",
    prompt: (text, png) => ({
      role: "user",
      content: png
        ? [
            { type: "input_image", image_url: `data:image/png;base64,${png}`, detail: "auto" },
            { type: "input_text", text },
          ]
        : text,
    }),
    stream: (input, signal) =>
      client.responses.create(
        { model: "mock", store: false, include: ["reasoning.encrypted_content"], tools, input, stream: true },
        { signal },
      ),
    calls: (item) => (item.type === "function_call" ? [callOf(item.call_id, item)] : []),
    answered: (item) => (item.type === "function_call_output" ? [item.call_id] : []),
    result: (call_id, output) => ({ type: "function_call_output", call_id, output }),
  });
}

/** The mock's `model` names the field that its reasoning comes in. */
export function chatBackend(url: string, model: string): Backend {
  const client = clientOf(url);
  const tools = TOOL_NAMES.map((name) => ({ type: "function" as const, function: { name, parameters: SCHEMA } }));
  return toolLoop<OpenAI.ChatCompletionMessageParam>({
    path: "/v1/chat/completions",
    format: "openai-chat",
    prompt: (text, png) => ({
      role: "user",
      content: png
        ? [
            { type: "image_url", image_url: { url: `data:image/png;base64,${png}` } },
            { type: "text", text },
          ]
        : text,
    }),
    stream: (messages, signal) => client.chat.completions.create({ model, tools, messages, stream: true }, { signal }),
    calls: (message) =>
      ((message.role === "assistant" && message.tool_calls) || []).flatMap((call) =>
        call.type === "function" ? callOf(call.id, call.function) : [],
      ),
    answered: (message) => (message.role === "tool" ? [message.tool_call_id] : []),
    result: (tool_call_id, content) => ({ role: "tool", tool_call_id, content }),
  });
}
