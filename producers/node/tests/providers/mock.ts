// What a mock of one provider's API does.
import { randomBytes } from "node:crypto";
import type { Json } from "./json.js";
import type { Faults } from "./rules.js";
import type { Reply } from "./script.js";

export interface Mock {
  /** Why it refuses this request, given what it has issued. */
  faults: (body: Json) => Faults;
  /** The conversation in words that are the same for every API, a line for each part. */
  transcript: (body: Json) => string[];
  /** Yields the events of the stream, and returns the whole response. */
  respond: (body: Json, reply: Reply) => Generator<Json, Json>;
}

export const newId = (prefix: string): string => prefix + randomBytes(12).toString("hex");
/** It begins with a word, so that a test can tell where it has been. */
export const newSecret = (): string => `SEAL${randomBytes(64).toString("base64")}`;

/** A call's line, whatever the spacing of its arguments. Any that are not JSON stay as they are. */
export function callLine(name: string, input: string): string {
  try {
    return `call: ${name} ${JSON.stringify(JSON.parse(input))}`;
  } catch {
    return `call: ${name} ${input}`;
  }
}
