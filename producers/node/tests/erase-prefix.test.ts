// Erasing all of a user's sessions.
import { createServer } from "node:http";
import { expect, onTestFinished, test } from "vitest";
import { listen } from "../../../clients/typescript/tests/support/ports.js";
import { mintToken } from "../../../clients/typescript/tests/support/processes.js";
import { createProducer } from "../src/index.js";
import { openRun, startWorld, WAYS } from "./support.js";

const SECRET = { type: "user/message", data: { content: "Secret" } };

test.each(WAYS)("through %s, it takes the user's sessions, runs and updates, and nobody else's", async (way) => {
  const world = await startWorld();
  const foldgate = world.producer(way, { url: world.gateway.url });
  for (const session of ["a|b:", "a|b:old", "a|bc:1"]) await foldgate.append(session, SECRET);
  await foldgate.erase("a|b:");
  expect(await world.logged("a|b:old")).toHaveLength(1);

  const other = await openRun(foldgate, "a|bc:1");
  const run = foldgate.run("a|b:new", () => new Promise(() => {}), { request: [SECRET], key: "once" });
  const updates = [1, 2, 3].map((count) => foldgate.update("a|b:marked", { meta: { count } }));
  await Promise.all([foldgate.erase({ prefix: "a|b:" }), ...updates]);
  expect(await run).toBe("aborted");
  for (const session of ["old", "new", "marked"]) expect(await world.gateway.view(`a|b:${session}`)).toEqual([]);
  other.finish();
  expect(await other.outcome).toBe("completed");
  expect(await world.story("a|bc:1")).toContain("Secret");
});

test("a token function is given the prefix as a pattern, and a wrong call erases nothing", async () => {
  const env = { FOLDGATE_AUTH_SECRET: "a secret that is only for this test" };
  const { producer, gateway, logged } = await startWorld([], env);
  const token = (session: string): string => mintToken(["--session", session, "--erase"], env);
  const foldgate = producer("node-redis", { url: gateway.url, token });
  await foldgate.append("ann:1", SECRET);
  const erase = foldgate.erase as (...given: unknown[]) => Promise<void>;
  for (const prefix of [undefined, "", "ann", "ann:*", "*:", ["ann:"]]) {
    await expect(erase({ prefix })).rejects.toThrow("`prefix` must");
  }
  await expect(erase()).rejects.toThrow("A session id");
  await expect(erase({ session: "ann:1", prefix: "ann:" })).rejects.toThrow("either");
  await expect(erase("ann:1", { prefix: "ann:" })).rejects.toThrow("either");
  const narrow = producer("gateway", { token: token("bob:*") });
  await expect(narrow.erase({ prefix: "ann:" })).rejects.toMatchObject({ status: 403 });
  expect(await logged("ann:1")).toHaveLength(1);
  await foldgate.erase({ prefix: "ann:" });
  expect(await logged("ann:1")).toEqual([]);
});

test("it repeats a 503 for longer than any other failure, but not for ever", async () => {
  const retryMs = 1000;
  let answer: () => number;
  const server = createServer((_, response) => response.writeHead(answer()).end());
  onTestFinished(() => server.close().closeAllConnections());
  const url = await listen(server);
  const doneAt = Date.now() + 2 * retryMs;
  const ending = [502, 204];
  answer = () => (Date.now() < doneAt ? 503 : ending.shift()!);
  await createProducer({ url, retryMs }).erase({ prefix: "ann:" });
  expect(ending).toEqual([]);

  answer = () => 503;
  await expect(createProducer({ url, retryMs: 20 }).erase({ prefix: "ann:" })).rejects.toThrow(
    "Cannot erase ann:*: the gateway answered 503",
  );
});
