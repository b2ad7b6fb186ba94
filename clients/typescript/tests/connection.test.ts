import { expect, onTestFinished, test, vi } from "vitest";
import { createSession } from "../src/index.js";
import { startScriptedServer } from "./support/scripted-server.js";
import { append, follow, node, nodesOf, until } from "./support/sessions.js";

const row = node("a", 1, { text: "" });

test("the options become the request", async () => {
  const server = await startScriptedServer();
  follow(server.url, {
    id: "ann@x:1",
    targets: ["chat", "tools"],
    window: "all",
    cadence: 0,
    hide: ["reasoning"],
    token: () => "t",
  });
  const { url, query, authorization } = await server.next();
  expect(url.pathname).toBe("/v1/sessions/ann%40x%3A1/stream");
  expect(query).toEqual({ targets: "chat,tools", window: "all", cadence: "0", hide: "reasoning" });
  expect(authorization).toBe("Bearer t");
});

test("it asks for compression unless it is told not to, or has a fetch of the app's own", async () => {
  const server = await startScriptedServer();
  for (const [options, asked] of [
    [{}, "true"],
    [{ compress: false }, "false"],
    [{ fetch }, "false"],
    [{ fetch, compress: true }, "true"],
  ] as const) {
    const leave = createSession({ id: "s", gateway: server.url, ...options }).subscribe(() => {});
    expect((await server.next()).url.searchParams.get("compress")).toBe(asked);
    leave();
  }
});

test("a session is connected only while it has subscribers, and resumes when one returns", async () => {
  const server = await startScriptedServer();
  const session = createSession({ id: "s", gateway: server.url });
  expect(session.getSnapshot().connection).toBe("idle");

  const [leaveFirst, leaveSecond] = [session.subscribe(() => {}), session.subscribe(() => {})];
  const stream = (await server.next()).snapshot(1, [row]);
  leaveFirst();
  await until(session, { connection: "live" });
  leaveSecond();
  await expect.poll(() => stream.closed).toBe(true);
  expect(session.getSnapshot().connection).toBe("idle");

  onTestFinished(session.subscribe(() => {}));
  expect((await server.next()).query).toEqual({ cursor: "c1" });
});

test("it resumes from the last patch's cursor, not from a ping, through an outage", async () => {
  const server = await startScriptedServer();
  const session = follow(server.url);
  (await server.next()).snapshot(1, [row]).patch(2, append("a", "Hel")).send("ping", { log: "ok" }).end();
  (await server.next()).refuse(502, "no upstream");
  const resumed = await server.next();
  expect(resumed.query).toEqual({ cursor: "c2" });
  resumed.patch(3, append("a", "lo"));
  await until(session, { position: 3, connection: "live" });
  expect(nodesOf(session)[0]?.data).toEqual({ text: "Hello" });
});

/** The waits between attempts on a simulated clock, when each gets `body` and `Math.random` gives `random`. */
async function waitsBetweenAttempts(random: number, body: string): Promise<number[]> {
  vi.useFakeTimers();
  const mock = vi.spyOn(Math, "random").mockReturnValue(random);
  const times: number[] = [];
  const fetch = (): Promise<Response> => {
    times.push(Date.now());
    return Promise.resolve(new Response(body));
  };
  const unsubscribe = createSession({ id: "s", fetch }).subscribe(() => {});
  while (times.length < 8) await vi.advanceTimersByTimeAsync(250);
  unsubscribe();
  mock.mockRestore();
  vi.useRealTimers();
  return times.slice(1).map((time, index) => time - times[index]!);
}

test("the wait doubles up to a limit, and is jittered over its upper half", async () => {
  expect(await waitsBetweenAttempts(1, "")).toEqual([500, 1000, 2000, 4000, 8000, 15_000, 15_000]);
  expect(await waitsBetweenAttempts(0, "")).toEqual([250, 500, 1000, 2000, 4000, 7500, 7500]);
});

test("a connection that worked starts the wait afresh", async () => {
  expect(await waitsBetweenAttempts(1, 'event: ping\ndata: {"log":"ok"}\n\n')).toEqual(Array(7).fill(500));
});

test("the gateway's retry field is the least wait", async () => {
  const body = 'retry: 3000\nevent: end\ndata: {"reason":"unavailable"}\n\n';
  expect(await waitsBetweenAttempts(1, body)).toEqual([3000, 3000, 3000, 4000, 8000, 15_000, 15_000]);
});

const staleThenFresh = (refresh: boolean): Promise<string> => Promise.resolve(refresh ? "fresh" : "stale");

test("an expired token is refreshed, and the stream resumes", async () => {
  const server = await startScriptedServer();
  follow(server.url, { token: staleThenFresh });
  (await server.next()).snapshot(1, [row]).send("end", { reason: "token-expired" }).end();
  expect(await server.next()).toMatchObject({ authorization: "Bearer fresh", query: { cursor: "c1" } });
});

test("a 401 gets one fresh token, and then the session is refused", async () => {
  const server = await startScriptedServer();
  const session = follow(server.url, { token: staleThenFresh });
  (await server.next()).refuse(401, "expired");
  (await server.next()).refuse(401, "bad signature");
  await until(session, { connection: "refused", refusal: { status: 401, detail: "bad signature" } });
  expect(server.streams.map(({ authorization }) => authorization)).toEqual(["Bearer stale", "Bearer fresh"]);
});

test.each([400, 401, 403])("a %i without a token callback is a refusal", async (status) => {
  const server = await startScriptedServer();
  const session = follow(server.url);
  (await server.next()).refuse(status, "no");
  expect((await until(session, { connection: "refused" })).refusal).toEqual({ status, detail: "no" });
});

test.each([408, 429, 503])("a %i is tried again", async (status) => {
  const server = await startScriptedServer();
  const session = follow(server.url);
  (await server.next()).refuse(status, "not now");
  await server.next();
  expect(session.getSnapshot().failure).toEqual({ reason: "http", detail: "not now" });
});

test("a token callback that fails is tried again", async () => {
  const server = await startScriptedServer();
  follow(server.url, {
    token: vi.fn<() => Promise<string>>().mockRejectedValueOnce(new Error()).mockResolvedValue("t"),
  });
  expect((await server.next()).authorization).toBe("Bearer t");
});

test("a request that is never answered is given up", async () => {
  const server = await startScriptedServer();
  follow(server.url, { pingTimeoutMs: 500 });
  const unanswered = await server.next();
  await server.next();
  await expect.poll(() => unanswered.closed).toBe(true);
});

test("loadEarlier reconnects with its cursor and a window of the chat nodes held plus those wanted", async () => {
  const server = await startScriptedServer();
  const session = follow(server.url, { window: 1 });
  const stream = (await server.next()).snapshot(1, [node("run", 0, {}, { target: "status" }), row], true);
  stream.patch(2, { op: "put", node: node("b", 2, {}) });
  await until(session, { position: 2, hasEarlier: true });

  session.loadEarlier(10);
  const paging = await server.next();
  expect(paging.query).toEqual({ window: "12", cursor: "c2" });
  paging.send("patch", { position: 2, hasEarlier: false, ops: [{ op: "put", node: node("early", 0, {}) }] }, "c2b");
  expect([...(await until(session, { hasEarlier: false })).nodes.keys()]).toEqual(["early", "run", "a", "b"]);

  session.loadEarlier();
  expect(session.getSnapshot().connection).toBe("live");
});

test.each(["frames", "refusal"])("late %s from an old connection never overwrite a newer one", async (late) => {
  const server = await startScriptedServer();
  const answered: Promise<Response>[] = [];
  // Dropping the signal keeps old connections alive, as a slow abort would.
  const session = follow(server.url, { fetch: (url) => (answered[answered.length] = fetch(url)) });
  (await server.next()).snapshot(1, [row], true);
  await until(session, { position: 1 });
  session.loadEarlier();
  const old = await server.next();
  session.loadEarlier();
  const current = (await server.next()).patch(2, append("a", "new"));
  await until(session, { position: 2 });

  if (late === "frames") old.patch(9, append("a", "old")).end();
  else old.refuse(403, "late");
  await answered[1];
  current.patch(3, append("a", "er"));
  await until(session, { position: 3, connection: "live" });
  expect(nodesOf(session)[0]?.data).toEqual({ text: "newer" });
  expect(server.streams).toHaveLength(3);
});

test("a lost connection keeps its cause through the retries, until it is live again", async () => {
  const server = await startScriptedServer();
  const session = follow(server.url);
  (await server.next()).send("end", { reason: "unavailable", detail: "the log is away" }).end();
  const second = await server.next();
  expect(session.getSnapshot().failure).toEqual({ reason: "unavailable", detail: "the log is away" });
  second.refuse(502, "no upstream");
  const third = await server.next();
  expect(session.getSnapshot().failure).toEqual({ reason: "http", detail: "no upstream" });
  third.snapshot(1, [row]);
  expect((await until(session, { connection: "live" })).failure).toBeUndefined();
  third.end();
  await until(session, { failure: { reason: "network" } });
});

test("a silent connection, and a token callback that throws, are named as causes", async () => {
  const server = await startScriptedServer();
  await until(follow(server.url, { pingTimeoutMs: 50 }), { failure: { reason: "timeout" } });
  const token = (): Promise<string> => Promise.reject(new Error("signed out"));
  await until(follow(server.url, { token }), { failure: { reason: "error", detail: "Error: signed out" } });
});

test("reconnect ends a refusal, with whatever token there is by then", async () => {
  const server = await startScriptedServer();
  let token = "narrow";
  const session = follow(server.url, { token: () => token });
  (await server.next()).refuse(403, "not yours");
  await until(session, { connection: "refused" });
  token = "wide";
  session.reconnect();
  expect(session.getSnapshot()).toMatchObject({ connection: "connecting", refusal: undefined });
  expect((await server.next()).authorization).toBe("Bearer wide");
});

test("a page that is put away opens no stream, and an app may leave then and subscribe again on its return", async () => {
  const page = new EventTarget();
  vi.stubGlobal("addEventListener", page.addEventListener.bind(page));
  vi.stubGlobal("removeEventListener", page.removeEventListener.bind(page));
  onTestFinished(() => void vi.unstubAllGlobals());
  const server = await startScriptedServer();
  const session = createSession({ id: "s", gateway: server.url });
  const leave = session.subscribe(() => {});
  await server.next();

  page.dispatchEvent(Object.assign(new Event("pagehide"), { persisted: true }));
  session.reconnect();
  expect(session.getSnapshot().connection).toBe("idle");
  leave();
  onTestFinished(session.subscribe(() => {}));
  (await server.next()).snapshot(1, [row]);
  await until(session, { connection: "live" });
});
