import type { Snapshot } from "@foldgate/client";
import { words } from "./format.js";

const CAUSES = new Map([
  ["network", "The gateway can't be reached"],
  ["timeout", "The gateway has stopped answering"],
  ["http", "The gateway answered with an error"],
  ["draining", "The gateway is shutting down"],
  ["unavailable", "The gateway turned the stream away"],
  ["token-expired", "The token has expired"],
]);

/** Why a session or list may be behind, as a sentence. There is none while it is up to date, or refused. */
export function troubleOf({ failure, log, refusal }: Snapshot): string | undefined {
  if (refusal) return;
  if (!failure) return log === "unreachable" ? "The gateway can't read the log." : undefined;
  const { reason, detail } = failure;
  const cause = CAUSES.get(reason) ?? `The stream ended (${words(reason)})`;
  // A browser's own words for a network failure add nothing.
  return detail && reason !== "network" ? `${cause}: ${detail.replace(/\.$/, "")}.` : `${cause}.`;
}
