// One request for many watches.
import type { ConnectionOptions } from "../api.js";
import { type Attempt, type Outcome, readStream } from "../stream.js";
import type { Query } from "../view.js";

/** The gateway's limit. */
export const MOST_WATCHES = 200;

/** Reads a stream of several watches. `queries` gives them as they stand, and always in the same order. */
export type ReadMany = (options: ConnectionOptions, queries: () => Query[], attempt: Attempt) => Outcome;

export const readMany: ReadMany = (options, queries, attempt) =>
  readStream(
    options,
    "/v1/stream",
    "",
    { ...attempt, onFrame: (frame) => attempt.onFrame(frame, indexIn(frame.data)) },
    {
      method: "POST",
      headers: { "content-type": "application/json" },
      body: JSON.stringify({ watch: queries().map((query, index) => ({ ...query, tag: String(index) })) }),
    },
  );

function indexIn(data: string): number | undefined {
  // A newer gateway's frame need not be JSON.
  const tag = data.startsWith("{") ? (JSON.parse(data) as { tag?: string }).tag : undefined;
  return tag === undefined ? undefined : Number(tag);
}
