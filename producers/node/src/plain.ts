// Any value as JSON's own types, without the objects that could hold instructions or keys.
import { Buffer } from "node:buffer";
import { types } from "node:util";

export type Fields = Record<string, unknown>;

export function isRecord(value: unknown): value is Fields {
  return typeof value === "object" && value !== null && !Array.isArray(value) && !ArrayBuffer.isView(value);
}

export type Path = (string | number)[];

export function find(value: unknown, path: Path): unknown {
  for (const step of path) value = typeof value === "object" ? (value as Fields | null)?.[step] : undefined;
  return value;
}

interface Walk {
  /** The objects that the value is inside, by which a cycle is found. */
  holders: unknown[];
  isForJson: boolean;
}

/**
 * A copy as `JSON.stringify` would write it, but for bytes, errors and objects that are no data. Unless the value
 * `isForJson`, as a tool's output is, an instance that has methods counts as no data.
 */
export function plain(value: unknown, isForJson: boolean): unknown {
  return copyOf(value, { holders: [], isForJson });
}

function copyOf(value: unknown, walk: Walk): unknown {
  if (typeof value === "number") return Number.isFinite(value) ? value : null;
  if (typeof value === "bigint") return String(value);
  if (typeof value === "function" || typeof value === "symbol") return undefined;
  if (typeof value !== "object" || value === null) return value;
  if (walk.holders.includes(value)) return omitted(value);
  walk.holders.push(value);
  const copy = ofObject(value, walk);
  walk.holders.pop();
  return copy;
}

function ofObject(value: object, walk: Walk): unknown {
  if (Array.isArray(value) || types.isSet(value)) return Array.from(value, (item) => copyOf(item, walk) ?? null);
  if (ArrayBuffer.isView(value))
    return Buffer.from(value.buffer, value.byteOffset, value.byteLength).toString("base64");
  const prototype = Object.getPrototypeOf(value) as object | null;
  const { toJSON, lc_namespace: namespace } = value as Fields;
  if (prototype && prototype !== Object.prototype) {
    if (types.isAnyArrayBuffer(value)) return Buffer.from(value).toString("base64");
    if (types.isMap(value)) return ofFields(Object.fromEntries([...value].filter(hasPlainKey)) as Fields, walk);
    // Its message may hold secrets.
    if (value instanceof Error) return value.name;
    // LangChain's models, tools and prompts write their settings.
    if (Array.isArray(namespace) && !namespace.includes("messages")) return omitted(value);
    if (value === process.env) return omitted(value);
    if (!walk.isForJson && isLive(value)) return omitted(value);
  }
  const json: unknown = typeof toJSON === "function" ? toJSON.call(value) : value;
  return json === value ? ofFields(value as Fields, walk) : copyOf(json, walk);
}

function ofFields(fields: Fields, walk: Walk): Fields {
  const entries = Object.entries(fields).map(([name, value]) => [name, copyOf(value, walk)]);
  return Object.fromEntries(entries.filter(([, value]) => value !== undefined)) as Fields;
}

function hasPlainKey([key]: [unknown, unknown]): boolean {
  return typeof key !== "object" && typeof key !== "function";
}

/** A client or a socket, and not a class that only holds fields. */
export function isLive(value: object): boolean {
  const prototype = Object.getPrototypeOf(value) as object | null;
  if (!prototype || prototype === Object.prototype || typeof (value as Fields).toJSON === "function") return false;
  for (let at = prototype; Object.getPrototypeOf(at); at = Object.getPrototypeOf(at) as object) {
    const members = Object.entries(Object.getOwnPropertyDescriptors(at));
    if (members.some(([name, member]) => name !== "constructor" && typeof member.value === "function")) return true;
  }
  return Object.values(value).some((member) => typeof member === "function");
}

function omitted(value: object): Fields {
  return { omitted: (value.constructor as { name?: string } | undefined)?.name || "Object" };
}
