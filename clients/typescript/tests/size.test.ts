import { expect, test } from "vitest";
import { gzippedBytes } from "../scripts/size.js";

test("createSession with its SSE parser is under 3,500 bytes, minified and gzipped", () => {
  expect(gzippedBytes("createSession")).toBeLessThan(3500);
});
