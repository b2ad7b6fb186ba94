// What another writer's entry means to a worker. A gateway's `/progress` goes by the same rules.
import { type Claim, MOST_NAME_CHARACTERS } from "./claim.js";
import { type Fields, isRecord } from "./plain.js";

/** An entry of a stream. One that has no `writer` has the index 0. */
export interface Entry {
  id: string;
  writer?: string;
  index: number;
  imported?: string;
  event: string;
  /** A purge wrote it, or it was written during one. */
  purgedAt?: string;
}

/** The claim that the entry makes, if it is a well-formed one. */
export function claimIn(entry: Entry): Claim | undefined {
  // A search for a key passes over minutes of entries, of which few need parsing.
  const data = entry.event.includes("claim") ? dataOf(entry, "run/claim") : undefined;
  if (!data) return undefined;
  const [beside, within, name, key] = [data.beside ?? false, data.within ?? "", data.name ?? "", data.key ?? ""];
  if (typeof beside !== "boolean" || typeof within !== "string" || typeof key !== "string") return undefined;
  return typeof name === "string" && [...name].length <= MOST_NAME_CHARACTERS ? { beside, within, key } : undefined;
}

/** Whether the entry cuts that writer's run short. One for a `turn`, or its writer's `own`, may not. */
export function endsRunOf(writer: string, entry: Entry): boolean {
  const data = dataOf(entry, "run/end");
  if (!data || data.turn != null || data.own || (data.writer ?? writer) !== writer) return false;
  return ["aborted", "interrupted", "error"].includes(data.reason as string);
}

function dataOf({ event }: Entry, type: string): Fields | undefined {
  try {
    const parsed = JSON.parse(event) as Fields;
    const data = parsed.data ?? {};
    return parsed.type === type && isRecord(data) ? data : undefined;
  } catch {
    return undefined;
  }
}
