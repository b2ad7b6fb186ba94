import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { buildViewer } from "../build.js";
import { startGateway } from "./support.js";

const built = buildViewer();

test.each(Object.keys(built))("dist/%s is the build of the source", (name) => {
  const committed = readFileSync(join(import.meta.dirname, "../dist", name), "utf8");
  expect(committed === built[name], "run `npm run build`").toBe(true);
});

test("the gateway under test serves this build", async () => {
  const { url } = await startGateway();
  for (const [name, text] of Object.entries(built)) {
    const response = await fetch(`${url}/${name.replace("index.html", "")}`);
    expect((await response.text()) === text, `${name} differs: run \`cargo build\``).toBe(true);
  }
});

test("the bundle carries the licence of each library in it", () => {
  const notices = built["viewer.js"]!.split("/*! This file includes")[1]!.split("\n---\n");
  for (const name of ["eventsource-parser", "jsonc-parser", "micromark", "preact"])
    expect(
      notices.find((notice) => notice.includes(`\n${name}\n`)),
      name,
    ).toContain("Permission is hereby granted");
});
