import { expect, test } from "vitest";
import { gzippedCoreBytes } from "../scripts/size.js";

test("the core with its SSE parser is under 3,000 bytes, minified and gzipped", () => {
  expect(gzippedCoreBytes()).toBeLessThan(3000);
});
