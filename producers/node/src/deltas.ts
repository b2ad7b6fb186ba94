// Which events are pieces of streamed text, and how two of them become one.
import { RULES } from "./delta-table.js";
import { type Fields, find, isRecord, type Path } from "./plain.js";

interface Rule extends Record<"text" | "echoes" | "absent" | "incidental" | "last" | "sum", Path[]> {
  types: string[];
  where: { path: Path; values: unknown[] }[];
}

const BY_TYPE = new Map<unknown, Rule[]>();
for (const rule of RULES as Rule[]) {
  for (const type of rule.types.length ? rule.types : [undefined])
    BY_TYPE.set(type, [...(BY_TYPE.get(type) ?? []), rule]);
}

export interface Delta {
  event: Fields;
  rule: Rule;
  /** Where the event has its text, and any echoes of that. */
  paths: Path[];
  text: string;
  /** All else that the event says. Deltas that agree in this add to one part. */
  part: string;
}

export function asDelta(event: Fields): Delta | undefined {
  for (const rule of BY_TYPE.get(event.type) ?? []) {
    if (!rule.where.every(({ path, values }) => values.includes(find(event, path)))) continue;
    const paths = rule.text.filter((path) => isText(find(event, path)));
    if (!paths[0] || paths.length > 1 || !rule.absent.every((path) => isEmpty(find(event, path)))) continue;
    const text = find(event, paths[0]) as string;
    paths.push(...rule.echoes.filter((path) => find(event, path) === text));
    const part = without(event, [...paths, ...rule.incidental, ...rule.last, ...rule.sum]);
    return { event, rule, paths, text, part: paths.join() + part };
  }
  return undefined;
}

/** Adds the next delta of its part to `delta`. */
export function extend(delta: Delta, next: Delta): void {
  const { event, rule } = delta;
  delta.text += next.text;
  for (const path of delta.paths) put(event, path, delta.text);
  for (const path of rule.last) put(event, path, find(next.event, path));
  for (const path of rule.sum) put(event, path, sum(find(event, path), find(next.event, path)));
}

function without(event: Fields, paths: Path[]): string {
  const values = paths.map((path) => find(event, path));
  for (const path of paths) put(event, path, 0);
  const rest = JSON.stringify(event);
  paths.forEach((path, nth) => put(event, path, values[nth]));
  return rest;
}

/** Replaces a value. One that is absent stays so. */
function put(event: Fields, path: Path, value: unknown): void {
  const [parent, name] = [find(event, path.slice(0, -1)), path.at(-1)!];
  if (isRecord(parent) && (parent[name] ?? null) !== null) parent[name] = value;
}

function sum(one: unknown, other: unknown): unknown {
  if (typeof one === "number" && typeof other === "number") return one + other;
  if (!isRecord(one) || !isRecord(other)) return other ?? one;
  return Object.fromEntries(Object.keys({ ...one, ...other }).map((name) => [name, sum(one[name], other[name])]));
}

function isText(value: unknown): boolean {
  return typeof value === "string" && value !== "";
}

function isEmpty(value: unknown): boolean {
  return !value || (typeof value === "object" && !Object.keys(value).length);
}
