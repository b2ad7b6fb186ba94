import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { generateTypes, TYPES_FILE } from "../scripts/schema-types.js";

test("the types are those of the gateway's schema", async () => {
  expect(readFileSync(TYPES_FILE, "utf8"), "run `npm run build`").toBe(await generateTypes());
});
