// Writes `src/schema.ts` from the gateway's JSON Schema.
import { readFileSync, writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { compile, type JSONSchema } from "json-schema-to-typescript";

export const TYPES_FILE = new URL("../src/schema.ts", import.meta.url);
const SCHEMA_FILE = new URL("../../../schema/foldgate.schema.json", import.meta.url);

/** Rewrites two shapes that the generator would get wrong. */
function clarify(_name: string, value: JSONSchema | null): unknown {
  if (typeof value?.description !== "string") return value;
  const { description, $ref, ...rest } = value;
  // It would copy the type that is referred to.
  if ($ref) return { description, allOf: [{ $ref }] };
  // It would take a value of any type for an object.
  return Object.keys(rest).length ? value : { description, tsType: "unknown" };
}

export function generateTypes(): Promise<string> {
  return compile(JSON.parse(readFileSync(SCHEMA_FILE, "utf8"), clarify) as JSONSchema, "Foldgate", {
    additionalProperties: false,
    bannerComment: "// Generated from schema/foldgate.schema.json by `npm run build`. Do not edit.",
    style: { printWidth: 120 },
  });
}

if (process.argv[1] === fileURLToPath(import.meta.url)) writeFileSync(TYPES_FILE, await generateTypes());
