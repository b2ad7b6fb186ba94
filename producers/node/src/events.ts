// What is logged of an event, and which events are pieces of streamed text.
import { Buffer } from "node:buffer";
import { asPart } from "./langgraph.js";
import { WriteError } from "./log.js";
import { type Fields, isRecord, plain } from "./plain.js";

/** Where the request helpers put the run's key. It is for `run` alone, and is not logged. */
export const KEY_FIELD = "foldgateKey";
/** Marks a helper's rewind that only clears the way for another answer to its prompt. It is not logged either. */
export const AGAIN_FIELD = "foldgateAgain";

/** The last two hold the HTTP headers of Gemini's responses, and what the AWS SDK knows of Bedrock's. */
const UNLOGGED = [KEY_FIELD, AGAIN_FIELD, "sdkHttpResponse", "$metadata"];

/** A copy of the event as it will be logged, or nothing if it is left out. */
export function prepare(event: unknown, keepsRaw: boolean): Fields | undefined {
  const fields = plain(asPart(event) ?? event);
  if (!isRecord(fields) || ("omitted" in fields && !("omitted" in (event as object)))) {
    throw new TypeError("An event must be an object. Pass the stream of events, and not its text or bytes.");
  }
  for (const name of UNLOGGED) delete fields[name];
  if (fields.type === "RAW" && !keepsRaw) return undefined;
  // LangGraph counts its own events, and a `seq` in the log names a message.
  if (fields.type === "event" && "method" in fields) delete fields.seq;
  if (fields.type === "raw_model_stream_event" && isRecord(fields.data)) {
    if (isTwin(fields.data)) return undefined;
    removeSettings(fields.data);
  }
  // LangGraph gives an interrupt's id only in its raw event.
  if (!keepsRaw && fields.name !== "on_interrupt") delete fields.rawEvent;
  return fields;
}

/** The OpenAI Agents SDK gives each token of OpenAI's twice. The provider's own event says more, so that one stays. */
function isTwin({ type, providerData: from }: Fields): boolean {
  return (
    type === "output_text_delta" && isRecord(from) && (from.type === "response.output_text.delta" || !!from.choices)
  );
}

/** The provider repeats the agent's settings in each response, with any keys to its MCP servers. */
function removeSettings(data: Fields): void {
  for (const path of [
    ["event", "response"],
    ["providerData", "response"],
    ["response", "providerData"],
  ]) {
    const response = find(data, path);
    if (!isRecord(response)) continue;
    delete response.instructions;
    delete response.tools;
  }
}

export function find(value: unknown, path: readonly (string | number)[]): unknown {
  for (const step of path) value = (value as Fields | null | undefined)?.[step];
  return value;
}

/** The event as JSON, within the limit on size. */
export function encode(event: Fields, maxEventBytes: number): string {
  const json = JSON.stringify(event);
  if (Buffer.byteLength(json) <= maxEventBytes) return json;
  throw new WriteError(`An event is over the \`maxEventBytes\` of ${maxEventBytes}.`);
}

const ANTHROPIC = ["delta.text", "delta.thinking", "delta.partial_json"];
const CHAT_COMPLETIONS = ["content", "reasoning_content", "tool_calls.0.function.arguments"];

/** Where each type of delta has its text. Chat Completions and ACP have no `type`. */
const TEXT_PATHS = new Map<unknown, string[]>([
  ["assistant/chunk", ["data.chunk.text", "data.chunk.argumentsDelta"]],
  ["text-delta", ["delta"]],
  ["reasoning-delta", ["delta"]],
  ["tool-input-delta", ["inputTextDelta"]],
  ["TEXT_MESSAGE_CONTENT", ["delta"]],
  ["TEXT_MESSAGE_CHUNK", ["delta"]],
  ["REASONING_MESSAGE_CONTENT", ["delta"]],
  ["REASONING_MESSAGE_CHUNK", ["delta"]],
  ["THINKING_TEXT_MESSAGE_CONTENT", ["delta"]],
  ["TOOL_CALL_ARGS", ["delta"]],
  ["TOOL_CALL_CHUNK", ["delta"]],
  ["content_block_delta", ANTHROPIC],
  ["stream_event", ANTHROPIC.map((path) => `event.${path}`)],
  ["response.output_text.delta", ["delta"]],
  ["response.reasoning_text.delta", ["delta"]],
  ["response.reasoning_summary_text.delta", ["delta"]],
  ["response.function_call_arguments.delta", ["delta"]],
  [undefined, [...CHAT_COMPLETIONS.map((path) => `choices.0.delta.${path}`), "params.update.content.text"]],
]);

/** These differ from one token to the next, and no view depends on any but the first token's. */
const INCIDENTAL = new Set(["time", "timestamp", "created", "uuid", "seq", "sequence_number", "obfuscation"]);

export interface Delta {
  event: Fields;
  /** `parent[field]` is the event's text. */
  parent: Fields;
  field: string;
  text: string;
  /** All else that the event says. Deltas that agree in this add to one part. */
  part: string;
}

export function asDelta(event: Fields): Delta | undefined {
  const found = (TEXT_PATHS.get(event.type) ?? []).flatMap((path) => {
    const names = path.split(".");
    const field = names.pop() ?? "";
    const parent = names.reduce<unknown>((value, name) => (value as Fields | undefined)?.[name], event);
    const text = isRecord(parent) && parent[field];
    return isRecord(parent) && typeof text === "string" && text ? [{ path, parent, field, text }] : [];
  });
  if (!found[0] || found.length > 1 || isWholeText(event)) return undefined;
  const { path, parent, field, text } = found[0];
  parent[field] = "";
  const part = path + JSON.stringify(Object.entries(event).filter(([name]) => !INCIDENTAL.has(name)));
  parent[field] = text;
  return { event, parent, field, text, part };
}

/** ACP has the same shape for updates that are not the agent's stream. */
function isWholeText({ params }: Fields): boolean {
  const kind = isRecord(params) && isRecord(params.update) && params.update.sessionUpdate;
  return kind !== false && kind !== "agent_message_chunk" && kind !== "agent_thought_chunk";
}
