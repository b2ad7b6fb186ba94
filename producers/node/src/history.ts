// A session's history for a model, as a gateway gives it.
import { Buffer } from "node:buffer";
import { find, isRecord } from "./plain.js";

export type HistoryFormat =
  "ai-sdk" | "ag-ui" | "anthropic" | "openai-responses" | "openai-chat" | "gemini" | "bedrock" | "langchain";

/** This library depends on no model's SDK, so by default a message fits the types of them all. */
// eslint-disable-next-line @typescript-eslint/no-explicit-any
export type AnyMessage = any;

export interface History<Message = AnyMessage> {
  /** How many of the log's events it reflects. */
  position: number;
  /** They can be sent as they are in the model's next request. */
  messages: Message[];
  /** A gap, a trim or a bad entry touches it. */
  incomplete?: true;
}

export function readHistory<Message>(json: string, format: HistoryFormat): History<Message> {
  const history = JSON.parse(json) as History<Message>;
  if (format === "bedrock") for (const message of history.messages) decodeBytes(find(message, ["content"]));
  return history;
}

/** The AWS SDK takes bytes where JSON has base64. A call's input and a result's `json` are not looked into. */
function decodeBytes(blocks: unknown): void {
  for (const block of Array.isArray(blocks) ? blocks.filter(isRecord) : []) {
    for (const kind of ["image", "document", "video", "audio"]) decode(find(block, [kind, "source"]), "bytes");
    decode(find(block, ["guardContent", "image", "source"]), "bytes");
    decode(block.reasoningContent, "redactedContent");
    decodeBytes(find(block, ["toolResult", "content"]));
  }
}

function decode(holder: unknown, name: string): void {
  if (isRecord(holder) && typeof holder[name] === "string") holder[name] = Buffer.from(holder[name], "base64");
}
