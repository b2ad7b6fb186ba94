// The shapes of `messages` that Anthropic's Messages API refuses.
import { isObject, type Json, objectOf, objectsOf, partsOf, stringOf } from "./json.js";
import { Calls, fault, type Faults, isBase64, isImageType, isWebUrl, type Leeway, unknownFields } from "./rules.js";

const ID = /^[\w-]+$/;
const FIELDS: Record<string, string[]> = {
  text: ["text", "citations"],
  thinking: ["thinking", "signature"],
  redacted_thinking: ["data"],
  tool_use: ["id", "name", "input", "caller", "toolset_name"],
  tool_result: ["tool_use_id", "content", "is_error", "toolset_name"],
  image: ["source"],
  document: ["source", "title", "context", "citations"],
};
const TYPES: Record<string, RegExp> = {
  user: /^(text|image|document|search_result|container_upload|tool_result)$/,
  assistant:
    /^(text|(redacted_)?thinking|(server_|mcp_)?tool_use|\w+_tool_result|compaction|fallback|container_upload)$/,
  result: /^(text|image|document|search_result|tool_reference)$/,
};

export interface Turn {
  role: string;
  blocks: Json[];
}

/** The API reads neighbours of one role as one message. */
export function turnsOf(messages: Json[]): Turn[] {
  const turns: Turn[] = [];
  for (const { role, content } of messages) {
    if (turns.at(-1)?.role !== stringOf(role)) turns.push({ role: stringOf(role), blocks: [] });
    turns.at(-1)!.blocks.push(...partsOf(content));
  }
  return turns;
}

export const isPrompt = ({ role, blocks }: Turn): boolean =>
  role === "user" && blocks.some(({ type }) => type !== "tool_result");

export function* anthropicFaults(messages: Json[], { unfinished }: Leeway = {}): Faults {
  for (const message of messages) {
    yield* unknownFields("a message", message, ["role", "content"]);
    const blocks = partsOf(message.content);
    if (!blocks.length) yield "a message is empty";
    if (message.role !== "user" && message.role !== "assistant") yield fault("a role is unknown", message.role);
    else for (const block of blocks) yield* blockFaults(block, message.role);
  }
  const turns = turnsOf(messages);
  yield* pairingFaults(turns, unfinished);
  if (!unfinished && turns.at(-1)?.role !== "user") yield "the last message is not the user's";
}

function* blockFaults(block: Json, place: string): Faults {
  const type = stringOf(block.type);
  if (!TYPES[place]!.test(type)) return yield fault(`a block is out of place in ${place} content`, block);
  const fields = FIELDS[type];
  if (fields) yield* unknownFields(type, block, ["type", "cache_control", ...fields]);
  if (type === "text" && !stringOf(block.text).trim()) yield "a text is blank";
  if (type === "thinking" && (!block.signature || typeof block.thinking !== "string")) yield "thinking is unsigned";
  if (type === "redacted_thinking" && !block.data) yield "redacted thinking has no data";
  if (type.endsWith("tool_use") && !block.name) yield fault("a call has no name", block);
  if (type.endsWith("tool_use") && !isObject(block.input)) yield fault("a call's input is no object", block);
  if ((type === "image" || type === "document") && !isSource(objectOf(block.source), type)) {
    yield fault("a file's source is malformed", block);
  }
  if (type !== "tool_result") return;
  if (isObject(block.content)) yield fault("a result is neither text nor a list", block);
  if (block.is_error && !partsOf(block.content || []).length) yield "an error result is empty";
  for (const inner of objectsOf(block.content)) yield* blockFaults(inner, "result");
}

function isSource({ type, media_type, data, url, file_id }: Json, kind: string): boolean {
  if (type === "url") return isWebUrl(url);
  if (type === "file") return Boolean(file_id);
  if (type === "text") return kind === "document" && media_type === "text/plain";
  return (
    type === "base64" &&
    isBase64(data) &&
    (kind === "image" ? isImageType(media_type) : media_type === "application/pdf")
  );
}

function* pairingFaults(turns: Turn[], unfinished?: boolean): Faults {
  const [client, hosted] = [new Calls(), new Calls()];
  for (const turn of turns) {
    if (turn.role === "assistant") yield* client.close();
    // A hosted call may span several responses, while its code waits for the client's results.
    if (isPrompt(turn)) yield* hosted.close();
    for (const [index, { type, id, tool_use_id }] of turn.blocks.entries()) {
      if (type === "tool_use") yield* client.make(id, ID);
      else if (type === "tool_result") yield* client.answer(tool_use_id);
      else if (stringOf(type).endsWith("_tool_use")) yield* hosted.make(id, ID);
      else if (stringOf(type).endsWith("_tool_result")) yield* hosted.answer(tool_use_id);
      if (type === "tool_result" && index > 0 && turn.blocks[index - 1]!.type !== type) {
        yield fault("a result follows other content", tool_use_id);
      }
    }
    if (isPrompt(turn)) yield* client.close();
  }
  if (!unfinished) yield* client.close();
}
