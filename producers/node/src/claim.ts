// What a run or a lane asks for in its first entry, and the checks on what the caller gave for that.
import type { Fields } from "./plain.js";

export interface Claim {
  beside?: boolean;
  within?: string;
  name?: string;
  key?: string;
}

export const MOST_NAME_CHARACTERS = 100;

/** A gateway would take a wrong field for a bad event, and the run would then have claimed nothing. */
export function claimEvent({ beside, within, name, key }: Claim): Fields {
  if (beside !== undefined && typeof beside !== "boolean") throw new TypeError("`beside` must be true or false");
  if (name !== undefined && !(isText(name) && [...name].length <= MOST_NAME_CHARACTERS)) {
    throw new TypeError(`\`name\` must be a text of 1 to ${MOST_NAME_CHARACTERS} characters`);
  }
  if (key !== undefined && !isText(key)) throw new TypeError("`key` must be a text that is not empty");
  const data = { beside: beside || undefined, within, name, key };
  return Object.values(data).some(Boolean) ? { type: "run/claim", data } : { type: "run/claim" };
}

/** Half of a surrogate pair is no character. */
export function isText(value: unknown): boolean {
  return typeof value === "string" && /^\P{Surrogate}+$/u.test(value);
}
