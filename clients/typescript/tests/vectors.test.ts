import { readdirSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { startScriptedServer } from "./support/scripted-server.js";
import { fetchByteByByte, follow, nodesOf } from "./support/sessions.js";

interface Step {
  sse: string;
  cursor: string;
  view: unknown;
}

const directory = new URL("../../vectors/", import.meta.url);
const vectors = readdirSync(directory)
  .filter((name) => name.endsWith(".jsonl"))
  .map((name) => {
    const lines = readFileSync(new URL(name, directory), "utf8").trimEnd().split("\n");
    return { name, steps: lines.map((line) => JSON.parse(line) as Step) };
  });

test.each(vectors)("$name gives the server's view after every frame", async ({ steps }) => {
  const server = await startScriptedServer();
  const views: unknown[] = [];
  const session = follow(server.url, {
    fetch: fetchByteByByte,
    onFrame() {
      const { position, hasEarlier } = session.getSnapshot();
      views.push({ position, hasEarlier, nodes: nodesOf(session) });
    },
  });
  (await server.next()).write(steps.map(({ sse }) => sse).join("")).end();

  expect((await server.next()).query).toEqual({ cursor: steps.at(-1)!.cursor });
  expect(views).toEqual(steps.map(({ view }) => view));
});

test.each(['"op":"put"', '"op":"remove"', '"op":"set"', '"op":"append"', "/a~1b", "/~01", "/__proto__/"])(
  "some frame has %s",
  (text) => {
    expect(vectors.some(({ steps }) => steps.some(({ sse }) => sse.includes(text)))).toBe(true);
  },
);
