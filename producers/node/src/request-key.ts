// The key of a request that answers something, which is the same whichever tab sent it and whatever it answered.
import { Buffer } from "node:buffer";
import { createHash } from "node:crypto";
import { KEY_FIELD } from "./events.js";
import { isRecord } from "./plain.js";

/** A kind of thing, and its ids. */
export type Subject = [kind: string, ...ids: unknown[]];

/**
 * Gives each event the key, as plain data, so that it outlives a copy of the list or a trip through a job queue.
 * `history` has the ids of the message, of any others with its id, and of their calls. Some producers use an id
 * again, and then only the number of repeats tells a later step from an earlier one. For all others it is 0, so it
 * does not matter how much of the conversation a tab has loaded.
 */
export function withKey(events: object[], subjects: Subject[], history: unknown[]): object[] {
  const repeats = history.length - new Set(history.map(textOf)).size;
  const lines = subjects.map((subject) => Buffer.from(JSON.stringify(subject.map(textOf))));
  const hash = createHash("sha256").update(`${repeats}`);
  for (const line of lines.sort((a, b) => a.compare(b))) hash.update(line);
  const key = hash.digest("hex").slice(0, 32);
  return events.map((event) => ({ ...event, [KEY_FIELD]: key }));
}

export function keyOf(request: unknown[]): string | undefined {
  return request.filter(isRecord).find((event) => KEY_FIELD in event)?.[KEY_FIELD] as string | undefined;
}

function textOf(id: unknown): string {
  return typeof id === "string" ? id : "";
}
