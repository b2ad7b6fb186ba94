// What is logged of an event.
import { Buffer } from "node:buffer";
import { asPart, isOfGraph, UNREAD } from "./langgraph.js";
import { WriteError } from "./log.js";
import { type Fields, find, isLive, isRecord, type Path, plain } from "./plain.js";

/** Where the request helpers put the run's key. It is for `run` alone, and is not logged. */
export const KEY_FIELD = "foldgateKey";
/** Marks a helper's rewind that only clears the way for another answer to its prompt. It is not logged either. */
export const AGAIN_FIELD = "foldgateAgain";

/** The last two hold the HTTP headers of Gemini's responses, and what the AWS SDK knows of Bedrock's. */
const UNLOGGED = [KEY_FIELD, AGAIN_FIELD, "sdkHttpResponse", "$metadata"];
/** Where the OpenAI Agents SDK's events have the provider's response. */
const RESPONSES = [
  ["event", "response"],
  ["providerData", "response"],
  ["response", "providerData"],
];

/** A copy of the event as it will be logged, or nothing if it is left out. */
export function prepare(event: unknown, keepsRaw: boolean): Fields | undefined {
  if (isRecord(event) && !("type" in event) && isLive(event)) {
    throw new TypeError("An event must be an object of data. This one has methods, and no `type` or `toJSON`.");
  }
  const named = asPart(event) ?? event;
  const fields = plain(named, !isOfGraph(named));
  if (!isRecord(fields)) {
    throw new TypeError("An event must be an object. Pass the stream of events, and not its text or bytes.");
  }
  for (const name of UNLOGGED) delete fields[name];
  if (fields.type === "RAW" && !keepsRaw) return undefined;
  // LangGraph counts its own events, and a `seq` in the log names a message.
  if (fields.type === "event" && "method" in fields) delete fields.seq;
  if (fields.type === "raw_model_stream_event" && isRecord(fields.data)) {
    if (isTwin(fields.data)) return undefined;
    // The provider repeats the agent's settings, with any keys to its MCP servers.
    remove(fields.data, RESPONSES, ["instructions", "tools"]);
  }
  if ((fields.type === "checkpoints" || fields.type === "debug") && "ns" in fields) {
    // A graph's configuration is where an application puts its keys.
    remove(fields, [["data"], ["data", "payload"]], ["config", "parentConfig", "parent_config"]);
  }
  if (fields.type === "messages" && "ns" in fields) remove(fields, [["data", 1]], UNREAD);
  if (typeof fields.event === "string" && /^on_(chat_model|llm)_/.test(fields.event)) {
    remove(fields, [["metadata"]], UNREAD);
    // It is the model's instructions, and the whole history once more.
    remove(fields, [["data"]], ["input"]);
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

function remove(fields: Fields, paths: Path[], names: string[]): void {
  for (const holder of paths.map((path) => find(fields, path)).filter(isRecord)) {
    for (const name of names) delete holder[name];
  }
}

/** The event as JSON, within the limit on size. */
export function encode(event: Fields, maxEventBytes: number): string {
  const json = JSON.stringify(event);
  if (Buffer.byteLength(json) <= maxEventBytes) return json;
  throw new WriteError(`An event is over the \`maxEventBytes\` of ${maxEventBytes}.`);
}
