// The package with only the globals that an Expo app has: no DOM, no stream classes, no `navigator.locks`.
import { join } from "node:path";
import { runInNewContext } from "node:vm";
import { buildSync } from "esbuild";
import { expect, test } from "vitest";
import type * as Package from "../src/index.js";
import { delta, startTurn } from "./support/events.js";
import { startGateway } from "./support/servers.js";
import { fetchByteByByte, nodesOf, subscribed, until } from "./support/sessions.js";

function loadInApp(contents: string): typeof Package {
  const stdin = { contents, resolveDir: join(import.meta.dirname, "../src") };
  const { outputFiles } = buildSync({ stdin, bundle: true, globalName: "exported", write: false });
  const globals = { AbortController, TextDecoder, URLSearchParams, clearTimeout, queueMicrotask, setTimeout };
  return runInNewContext(`${outputFiles[0]!.text}; exported`, globals) as typeof Package;
}

/** As with Expo's, the response is no `Response`, and the test allows its body nothing but a reader. */
async function expoFetch(url: string, init: RequestInit): Promise<Response> {
  const response = await fetchByteByByte(url, init);
  const { status, body } = response;
  return { status, json: () => response.json(), body: { getReader: () => body!.getReader() } } as Response;
}

test("a session and a list stream through a fetch like Expo's", async () => {
  const gateway = await startGateway();
  const { createClient, createSession } = loadInApp('export * from "./index.ts"');
  const options = { gateway: gateway.url, fetch: expoFetch, pauseWhenHidden: true };
  const client = createClient({ ...options, shareTabs: true });
  const sessions = [createSession({ ...options, id: "s" }), client.session({ id: "s" })].map(subscribed);
  const list = subscribed(client.list());
  await gateway.append("s", ...startTurn("Wave"), delta("👋"));
  for (const session of sessions) await expect.poll(() => nodesOf(session)).toEqual(await gateway.view("s"));
  await expect.poll(() => nodesOf(list)).toMatchObject([{ data: { title: "Wave" } }]);
});

const CANNOT_STREAM = { status: 0, detail: expect.stringContaining("expo/fetch") as string };

test("React Native's own fetch, which waits for the whole body, is refused at once with the remedy", async () => {
  const { createClient, createSession } = loadInApp('import "whatwg-fetch"; export * from "./index.ts"');
  for (const session of [createSession({ id: "s" }), createClient().session({ id: "s" })]) {
    await until(subscribed(session), { connection: "refused", refusal: CANNOT_STREAM });
  }
});

test("so is a fetch whose response has no body to read", async () => {
  const { createSession } = loadInApp('export * from "./index.ts"');
  const session = createSession({ id: "s", fetch: () => Promise.resolve({ status: 200 } as Response) });
  await until(subscribed(session), { connection: "refused", refusal: CANNOT_STREAM });
});
