// The event that labels a session, and the checks on what the caller gave for it.
import { Buffer } from "node:buffer";
import { isText } from "./claim.js";
import { type Fields, find, isRecord, plain } from "./plain.js";

export interface Update {
  /** `true` sets a label, and `false` clears it. Labels that are not named stay as they are. */
  labels?: Readonly<Record<string, boolean>>;
  /** A JSON merge patch: a member that is `null` is removed, and `null` itself removes them all. */
  meta?: object | null;
}

const MOST_LABELS = 32;
const MOST_LABEL_CHARACTERS = 64;
const MOST_META_BYTES = 4096;

/** A gateway would take a wrong update for a bad event, and only the session's viewers would hear of that. */
export function updateEvent(update: Update): Fields {
  const { labels, meta, ...others } = update ?? {};
  if (Object.keys(others).length || (labels === undefined && meta === undefined)) {
    throw new TypeError("An update has `labels`, `meta` or both, and nothing else");
  }
  const data = {
    labels: labels === undefined ? undefined : checkedLabels(labels),
    meta: meta === undefined || meta === null ? meta : checkedMeta(meta),
  };
  return { type: "session/update", data };
}

function checkedLabels(labels: unknown): Fields {
  // A map or a set has no fields, and would seem to ask for nothing.
  if (!isRecord(labels) || Symbol.iterator in labels) {
    throw new TypeError("`labels` must be an object, such as `{ pinned: true }`");
  }
  for (const [label, value] of Object.entries(labels)) {
    const named = `The label ${JSON.stringify(label.slice(0, 100))}`;
    if (!isText(label) || [...label].length > MOST_LABEL_CHARACTERS) {
      throw new TypeError(`${named} must be a text of 1 to ${MOST_LABEL_CHARACTERS} characters`);
    }
    if (label.includes(",")) throw new TypeError(`${named} must have no comma`);
    if (label.startsWith("-")) throw new TypeError(`${named} must not begin with -`);
    if (typeof value !== "boolean") throw new TypeError(`${named} must be given a boolean`);
  }
  if (Object.values(labels).filter(Boolean).length > MOST_LABELS) {
    throw new TypeError(`A session has at most ${MOST_LABELS} labels`);
  }
  return labels;
}

function checkedMeta(meta: unknown): Fields {
  const patch = plain(meta, true);
  if (!isRecord(patch)) throw new TypeError("`meta` must be an object or null");
  if (Buffer.byteLength(JSON.stringify(kept(patch, meta))) > MOST_META_BYTES) {
    throw new TypeError(`A session has at most ${MOST_META_BYTES} bytes of \`meta\``);
  }
  return patch;
}

/** The least that a merge patch leaves, whatever it is applied to. `given` is the patch before it was made plain. */
function kept(patch: unknown, given: unknown): unknown {
  if (patch === null && given !== null && given !== undefined) {
    throw new TypeError("`meta` has a value, such as NaN, that JSON writes as null and so removes");
  }
  if (!isRecord(patch)) return patch;
  const members = Object.entries(patch).map(([name, value]) => [name, kept(value, find(given, [name]))]);
  return Object.fromEntries(members.filter(([, value]) => value !== null));
}
