// The shapes of `messages` that servers of OpenAI's Chat Completions API refuse.
import { type Json, objectOf, objectsOf, partsOf, stringOf } from "./json.js";
import { Calls, fault, type Faults, isImageUrl, type Leeway, mediaTypeOf, unknownFields } from "./rules.js";

export const REASONING_FIELDS = [
  "reasoning_content",
  "reasoning",
  "reasoning_text",
  "reasoning_opaque",
  "reasoning_details",
  "extra_content",
];
const ROLES: Record<string, { fields: string[]; parts: string[] }> = {
  system: { fields: [], parts: ["text"] },
  developer: { fields: [], parts: ["text"] },
  user: { fields: [], parts: ["text", "image_url", "file", "input_audio"] },
  assistant: {
    fields: ["tool_calls", "refusal", "audio", "annotations", ...REASONING_FIELDS],
    parts: ["text", "refusal", "thinking"],
  },
  tool: { fields: ["tool_call_id"], parts: ["text"] },
};

export function* chatFaults(messages: Json[], { unfinished }: Leeway = {}): Faults {
  if (!messages.length && !unfinished) yield "there are no messages";
  const calls = new Calls();
  for (const message of messages) {
    yield* messageFaults(message);
    yield* message.role === "tool" ? calls.answer(message.tool_call_id) : calls.close();
    for (const call of objectsOf(message.tool_calls)) {
      yield* calls.make(call.id, /^.{1,64}$/);
      const { name, arguments: input } = objectOf(call.function);
      const isWhole = call.type === "custom" || (call.type === "function" && name && typeof input === "string");
      if (!isWhole) yield fault("a call lacks its type, name or arguments", call);
    }
  }
  if (!unfinished) yield* calls.close();
}

function* messageFaults(message: Json): Faults {
  const { role, content, tool_calls } = message;
  const allowed = ROLES[stringOf(role)];
  if (!allowed) return yield fault("a role is unknown", role);
  yield* unknownFields(`a message of the ${stringOf(role)}`, message, ["role", "content", "name", ...allowed.fields]);
  if (Array.isArray(tool_calls) && !tool_calls.length) yield "a list of calls is empty";
  const parts = partsOf(content);
  if (!parts.length && !tool_calls && !message.refusal && !message.audio) yield fault("a message is empty", message);
  for (const part of parts) {
    if (!allowed.parts.includes(stringOf(part.type)))
      yield fault(`a part is out of place for the ${stringOf(role)}`, part);
    if (part.type === "image_url" && !isImageUrl(objectOf(part.image_url).url))
      yield fault("an image is malformed", part);
    const { file_id, file_data } = objectOf(part.file);
    if (part.type === "file" && !file_id && mediaTypeOf(file_data) !== "application/pdf") {
      yield fault("a file is no inline PDF", part);
    }
  }
}
