// Writes both libraries' tables of deltas from `producers/deltas.json`, which docs/producers.md explains.
import { readFileSync, writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";

const LISTS = ["text", "echoes", "absent", "incidental", "last", "sum"] as const;
type Lists = Record<(typeof LISTS)[number], string[]>;

interface Entry extends Partial<Lists> {
  type?: string[];
  where?: Record<string, unknown[]>;
  at?: string;
  holds?: string;
}

interface Source {
  incidental: string[];
  vocabularies: Record<string, Entry[]>;
  shared: Record<string, Entry[]>;
}

const SOURCE = JSON.parse(readFileSync(new URL("../../deltas.json", import.meta.url), "utf8")) as Source;
const BANNER = "Generated from producers/deltas.json by `npm run build`. Do not edit.";

/** The entry with what it `holds` written out, once for each entry of that. */
function unfold({ at, holds, ...outer }: Entry): Entry[] {
  if (!holds) return [outer];
  const held = SOURCE.vocabularies[holds] ?? SOURCE.shared[holds];
  if (!held) throw new Error(`deltas.json has no "${holds}".`);
  const inside = (path: string): string => (at ? `${at}.${path}` : path);
  return held.flatMap(unfold).map((inner) => {
    const conditions = Object.entries({ ...(inner.type && { type: inner.type }), ...inner.where });
    const where = { ...outer.where, ...Object.fromEntries(conditions.map(([path, values]) => [inside(path), values])) };
    const lists = LISTS.map((name) => [name, [...(outer[name] ?? []), ...(inner[name] ?? []).map(inside)]]);
    return { type: outer.type, where, ...(Object.fromEntries(lists) as Lists) };
  });
}

const steps = (path: string): unknown[] => path.split(".").map((step) => (/^\d+$/.test(step) ? Number(step) : step));

/** A rule as a literal that both languages read. */
function literal({ type = [], where = {}, ...entry }: Entry): string {
  const lists = { ...entry, incidental: [...SOURCE.incidental, ...(entry.incidental ?? [])] };
  return JSON.stringify({
    types: type,
    where: Object.entries(where).map(([path, values]) => ({ path: steps(path), values })),
    ...Object.fromEntries(LISTS.map((name) => [name, (lists[name] ?? []).map(steps)])),
  });
}

function rows(comment: string): string {
  const lines = Object.entries(SOURCE.vocabularies).flatMap(([name, entries]) => [
    `${comment} ${name}`,
    ...entries.flatMap(unfold).map((entry) => `${literal(entry)},`),
  ]);
  return lines.map((line) => `  ${line}\n`).join("");
}

/** Each generated file, with its text. */
export const TABLES: [URL, string][] = [
  [
    new URL("../src/delta-table.ts", import.meta.url),
    `// ${BANNER}\n\n// prettier-ignore\nexport const RULES = [\n${rows("//")}];\n`,
  ],
  [
    new URL("../../python/src/foldgate/_delta_table.py", import.meta.url),
    `"""${BANNER}"""\n\nfrom typing import Any\n\n# fmt: off\n` +
      `RULES: list[dict[str, Any]] = [\n${rows("#").replaceAll("[true]", "[True]")}]\n`,
  ],
];

if (process.argv[1] === fileURLToPath(import.meta.url)) for (const [file, text] of TABLES) writeFileSync(file, text);
