// The shapes of `input` that OpenAI's Responses API refuses.
import { type Json, objectsOf, stringOf } from "./json.js";
import { Calls, fault, type Faults, isImageUrl, isWebUrl, type Leeway, mediaTypeOf, unknownFields } from "./rules.js";

const FIELDS: Record<string, string[]> = {
  message: ["role", "content", "phase"],
  reasoning: ["summary", "content", "encrypted_content"],
  function_call: ["call_id", "name", "arguments", "async", "caller", "namespace"],
  function_call_output: ["call_id", "output", "caller", "name", "namespace"],
};
const PREFIXES: Record<string, string> = { message: "msg", function_call: "fc" };
/** Python's SDK dumps these as null when the API has left them out, but a request may only leave them out. */
const NOT_NULL = ["status", "async", "namespace"];
const PAIRED = /^((function|custom_tool|computer|shell|local_shell|apply_patch)_call|tool_search_call)$/;

export const typeOf = (item: Json): string => stringOf(item.type) || "message";
const isPrompt = (item: Json): boolean => typeOf(item) === "message" && item.role === "user";
const isOutput = (item: Json): boolean => /_call_output$|^tool_search_output$/.test(typeOf(item));
const isModels = (item: Json): boolean => (typeOf(item) === "message" ? item.role === "assistant" : !isOutput(item));

export function* responsesFaults(items: Json[], { unfinished }: Leeway = {}): Faults {
  if (!items.length && !unfinished) yield "the input is empty";
  const [calls, ids] = [new Calls(), new Set<unknown>()];
  for (const [index, item] of items.entries()) {
    yield* itemFaults(item);
    if (item.id && ids.has(item.id)) yield fault("two items share an id", item.id);
    ids.add(item.id);
    const next = items[index + 1];
    if (item.type === "reasoning" && !(next && isModels(next))) yield fault("reasoning leads to nothing", item.id);
    if (isPrompt(item)) yield* calls.close();
    // A search for tools that the server ran has no `call_id`, and nothing to pair.
    if (item.execution === "server") continue;
    if (PAIRED.test(typeOf(item))) yield* calls.make(item.call_id, /^.{1,64}$/);
    if (isOutput(item)) yield* calls.answer(item.call_id ?? item.id);
  }
  if (!unfinished) yield* calls.close();
}

function* itemFaults(item: Json): Faults {
  const type = typeOf(item);
  const [fields, prefix] = [FIELDS[type], PREFIXES[type]];
  if (fields) yield* unknownFields(type, item, ["type", "id", "status", ...fields]);
  if (fields && !isOutput(item)) {
    for (const name of NOT_NULL) if (item[name] === null) yield fault(`${name} must not be null`, item.id);
  }
  if (prefix && item.id != null && !stringOf(item.id).startsWith(prefix)) {
    yield fault(`the id of a ${type} must begin with ${prefix}`, item.id);
  }
  if (type === "reasoning" && !(item.id && Array.isArray(item.summary))) {
    yield fault("reasoning lacks its id or summary", item);
  }
  if (type === "function_call" && !(item.name && typeof item.arguments === "string")) {
    yield fault("a call lacks its name or arguments", item);
  }
  if (type === "function_call_output") yield* contentFaults(item.output, false);
  if (type !== "message") return;
  if (!/^(user|assistant|system|developer)$/.test(stringOf(item.role))) yield fault("a role is unknown", item.role);
  if (Array.isArray(item.content) && !item.content.length) yield "a message is empty";
  yield* contentFaults(item.content, item.role === "assistant");
}

function* contentFaults(content: unknown, isAssistants: boolean): Faults {
  if (typeof content !== "string" && !Array.isArray(content))
    yield fault("content is neither text nor a list", content);
  const types = isAssistants ? /^(output_text|refusal)$/ : /^input_(text|image|file|audio)$/;
  for (const part of objectsOf(content)) {
    if (!types.test(stringOf(part.type))) yield fault("a part is out of place", part);
    if (stringOf(part.type).endsWith("_text") && typeof part.text !== "string") yield fault("a part has no text", part);
    if (part.file_id) continue;
    if (part.type === "input_image" && !isImageUrl(part.image_url)) yield fault("an image is malformed", part);
    if (part.type === "input_file" && !isWebUrl(part.file_url) && !(mediaTypeOf(part.file_data) && part.filename)) {
      yield fault("a file is malformed", part);
    }
  }
}
