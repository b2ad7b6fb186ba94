// Sessions and lists on one connection.
import { expect, test } from "vitest";
import { type ClientOptions, createClient, type Session } from "../src/index.js";
import { askApproval, delta, prompt, startTurn, toolCall } from "./support/events.js";
import { startScriptedServer } from "./support/scripted-server.js";
import { startGateway, startRedis } from "./support/servers.js";
import { append, fetchByteByByte, node, nodesOf, subscribed, until } from "./support/sessions.js";

const ALL_ROUTES = { env: { FOLDGATE_NO_AUTH_ALL_ROUTES: "true" } };
const ids = (list: Session): string[] => nodesOf(list).map(({ id }) => id);

interface Request {
  path: string;
  watch?: Record<string, unknown>[];
  signal: AbortSignal;
}

/** A client, and the requests that it makes. */
function observe(
  gateway: string,
  options: ClientOptions = {},
): ReturnType<typeof createClient> & { requests: Request[] } {
  const requests: Request[] = [];
  const client = createClient({
    ...options,
    gateway,
    fetch(url, init) {
      const body = JSON.parse((init.body as string | undefined) ?? "{}") as Partial<Request>;
      requests.push({ ...body, path: new URL(url).pathname, signal: init.signal! });
      return (options.fetch ?? fetch)(url, init);
    },
  });
  return { ...client, requests };
}

test("sessions and a list share one request, and each holds its own view", async () => {
  const gateway = await startGateway(ALL_ROUTES);
  const client = observe(gateway.url, { fetch: fetchByteByByte });
  const [a, b] = [subscribed(client.session({ id: "ann:a" })), subscribed(client.session({ id: "ann:b", hide: [] }))];
  const waiting = subscribed(client.list({ prefix: "ann:", state: ["waiting"] }));
  await gateway.append("ann:a", ...startTurn("One"), delta("Hello"));
  for (const id of ["ann:b", "bob:b"])
    await gateway.append(id, ...startTurn("Two"), toolCall("rm", "{}"), askApproval("?"));

  await expect.poll(() => nodesOf(a)).toEqual(await gateway.view("ann:a"));
  await expect.poll(() => nodesOf(b)).toEqual(await gateway.view("ann:b"));
  await expect.poll(() => ids(waiting)).toEqual(["ann:b"]);
  expect(client.requests.map(({ path }) => path)).toEqual(["/v1/stream"]);
});

test("as others come and go, a session stays live and gets no second snapshot; the last to leave closes", async () => {
  const gateway = await startGateway(ALL_ROUTES);
  await gateway.append("a", ...startTurn("Count"));
  const client = observe(gateway.url);
  const events: unknown[] = [];
  const steady = client.session({ id: "a", onFrame: ({ event }) => events.push(event) });
  const leave = steady.subscribe(() => {});
  await until(steady, { connection: "live" });

  for (let round = 0; round < 5; round++) {
    const other = client.session({ id: `other${round}` });
    const leaveOther = other.subscribe(() => {});
    await gateway.append("a", delta(`${round} `));
    expect(steady.getSnapshot().connection).toBe("live");
    await until(other, { connection: "live" });
    leaveOther();
  }
  await expect.poll(() => nodesOf(steady)).toEqual(await gateway.view("a"));
  expect(events.filter((event) => event === "snapshot")).toHaveLength(1);
  expect(client.requests.at(-1)!.watch).toMatchObject([{ session: "a" }]);
  leave();
  await expect.poll(() => client.requests.filter(({ signal }) => !signal.aborted)).toEqual([]);
});

test("a list pages back", async () => {
  const gateway = await startGateway(ALL_ROUTES);
  const client = createClient({ gateway: gateway.url });
  const all = subscribed(client.list());
  for (const id of ["a", "b", "c", "d"]) await gateway.append(id, prompt(id));
  await expect.poll(() => ids(all)).toEqual(["a", "b", "c", "d"]);

  const list = subscribed(client.list({ window: 2 }));
  await until(list, { hasEarlier: true });
  expect(ids(list)).toEqual(["c", "d"]);
  list.loadEarlier(1);
  await expect.poll(() => ids(list)).toEqual(["b", "c", "d"]);
});

test("a watch that is refused gets its own status and cause, and the others go on", async () => {
  const redis = await startRedis();
  const gateway = await startGateway({ ...ALL_ROUTES, args: ["serve", "--redis-url", redis.url] });
  const client = createClient({ gateway: gateway.url });
  const [good, bad, list] = [client.session({ id: "s" }), client.session({ id: "no spaces" }), client.list()].map(
    subscribed,
  );

  expect((await until(bad!, { connection: "refused" })).refusal?.status).toBe(400);
  const { refusal } = await until(list!, { connection: "refused" });
  expect(refusal?.status).toBe(404);
  expect(refusal?.detail).toContain("index");
  redis.append("s", prompt("Still here"));
  await until(good!, { position: 1, connection: "live" });
});

test("where the gateway keeps the shared route shut, each session has a stream of its own", async () => {
  const gateway = await startGateway({ args: ["serve", "--no-auth"] });
  const client = observe(gateway.url);
  const a = subscribed(client.session({ id: "a" }));
  await gateway.append("a", prompt("Hi"));
  await until(a, { position: 1, connection: "live" });
  await until(subscribed(client.session({ id: "b" })), { connection: "live" });
  expect(client.requests.map(({ path }) => path)).toEqual([
    "/v1/stream",
    "/v1/sessions/a/stream",
    "/v1/sessions/b/stream",
  ]);
});

test("while Redis is away the cause is given, and the sessions come back on one connection", async () => {
  const redis = await startRedis();
  const gateway = await startGateway({ ...ALL_ROUTES, args: ["serve", "--redis-url", redis.url] });
  await redis.kill();
  const client = observe(gateway.url);
  const sessions = ["a", "b"].map((id) => subscribed(client.session({ id })));
  await expect.poll(() => client.requests.length).toBeGreaterThan(1);
  for (const session of sessions) expect(session.getSnapshot().failure).toMatchObject({ reason: "unavailable" });

  await startRedis([], redis.port);
  for (const session of sessions) await until(session, { connection: "live", failure: undefined });
  expect(new Set(client.requests.map(({ path }) => path))).toEqual(new Set(["/v1/stream"]));
});

test("a watch that ends by itself is asked for again, while the other stays live", async () => {
  const server = await startScriptedServer();
  const client = observe(server.url);
  const [a, b] = [subscribed(client.session({ id: "a" })), subscribed(client.session({ id: "b" }))];
  const snapshot = { position: 1, hasEarlier: false, nodes: [node("n", 1, { text: "" })] };
  (await server.next())
    .send("snapshot", { ...snapshot, tag: "0" }, "c1")
    .send("end", { tag: "1", reason: "unavailable", detail: "busy" });

  const again = await server.next();
  expect(a.getSnapshot().connection).toBe("live");
  expect(b.getSnapshot()).toMatchObject({ connection: "retrying", failure: { reason: "unavailable", detail: "busy" } });
  expect(client.requests[1]!.watch).toEqual([
    { tag: "0", session: "a", cursor: "c1" },
    { tag: "1", session: "b" },
  ]);

  // A patch that doesn't fit disturbs only its own watch, which asks for a snapshot.
  again
    .send("patch", { tag: "0", position: 2, ops: [append("gone", "!")] }, "c3")
    .send("snapshot", { ...snapshot, tag: "1" }, "c2");
  const { url, query } = await server.next();
  expect([url.pathname, query]).toEqual(["/v1/sessions/a/stream", {}]);
  await until(b, { connection: "live" });
  expect(again.closed).toBe(false);
});

test("sessions that keep coming and going don't hide a dead network", async () => {
  const server = await startScriptedServer();
  const client = createClient({ gateway: server.url, pingTimeoutMs: 1000 });
  let wasLive = false;
  const steady = subscribed(client.session({ id: "a", onFrame: () => (wasLive = true) }));
  const answer = (): boolean => {
    server.streams.at(-1)?.send("snapshot", { tag: "0", nodes: [] }, "c");
    return wasLive;
  };
  await expect.poll(answer).toBe(true);
  const stateAfterChange = (): string => {
    client.session({ id: "b" }).subscribe(() => {})();
    return steady.getSnapshot().connection;
  };
  await expect.poll(stateAfterChange, { interval: 100 }).not.toBe("live");
});

test("more sessions than one request may have take two", async () => {
  const gateway = await startGateway(ALL_ROUTES);
  const client = observe(gateway.url);
  const sessions = Array.from({ length: 201 }, (_, index) => subscribed(client.session({ id: `s${index}` })));
  for (const session of sessions) await until(session, { connection: "live" });
  expect(new Set(client.requests.map(({ watch }) => watch?.length))).toEqual(new Set([200, 1]));
});

test("tabs take up a token that another has refreshed, and refresh for themselves if that is stale too", async () => {
  const server = await startScriptedServer();
  let kept = "first";
  const token = (refresh: boolean): string => (refresh ? (kept = "own") : kept);
  const session = subscribed(createClient({ gateway: server.url, token, shareTabs: true }).session({ id: "s" }));
  const stream = await server.next();
  kept = "another tab's";
  stream.send("end", { reason: "token-expired" }).end();
  (await server.next()).refuse(401, "expired");
  (await server.next()).refuse(401, "signed out");
  await until(session, { refusal: { status: 401, detail: "signed out" } });
  const tokens = server.streams.map(({ authorization }) => authorization);
  expect(tokens).toEqual(["Bearer first", "Bearer another tab's", "Bearer own"]);
});
