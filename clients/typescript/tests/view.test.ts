import { expect, test } from "vitest";
import type { Session, SessionOptions } from "../src/index.js";
import { type ScriptedServer, type ScriptedStream, startScriptedServer } from "./support/scripted-server.js";
import { append, follow, node, nodesOf, until } from "./support/sessions.js";

const first = node("a", 1, { text: "one", list: ["x"] });
const second = node("b", 2, { text: "two" });

/** A session that holds `first` and `second`, at position 2. */
async function open(
  options?: Partial<SessionOptions>,
): Promise<{ server: ScriptedServer; stream: ScriptedStream; session: Session }> {
  const server = await startScriptedServer();
  const session = follow(server.url, options);
  const stream = (await server.next()).snapshot(2, [first, second]);
  await until(session, { position: 2 });
  return { server, stream, session };
}

test("a patch leaves earlier snapshots as they were, and unchanged values keep their identity", async () => {
  const { stream, session } = await open();
  const before = session.getSnapshot();
  stream.patch(3, append("a", "!"));
  const after = await until(session, { position: 3 });

  expect([...before.nodes.values()]).toEqual([first, second]);
  expect(after.nodes.get("a")?.data).toEqual({ text: "one!", list: ["x"] });
  expect(after.nodes.get("b")).toBe(before.nodes.get("b"));
  const list = ({ nodes }: typeof after): unknown => (nodes.get("a")?.data as { list: unknown }).list;
  expect(list(after)).toBe(list(before));
});

test("a snapshot replaces all that is held, but an equal node keeps its identity", async () => {
  const { stream, session } = await open();
  const held = session.getSnapshot().nodes.get("b");
  stream.snapshot(5, [second]);
  await until(session, { position: 5 });
  expect(nodesOf(session)).toEqual([second]);
  expect(nodesOf(session)[0]).toBe(held);
});

test("nodes sort by anchor and then by the bytes of their key, also after a move", async () => {
  const { stream, session } = await open();
  stream.patch(3, { op: "put", node: node("B", 2, {}) }, { op: "put", node: node("z", 0, {}) });
  expect([...(await until(session, { position: 3 })).nodes.keys()]).toEqual(["z", "a", "B", "b"]);
  stream.patch(
    4,
    { op: "set", key: "a", path: "/anchorSeq", value: 10 },
    { op: "remove", key: "z" },
    { op: "remove", key: "never held" },
  );
  expect([...(await until(session, { position: 4 })).nodes.keys()]).toEqual(["B", "b", "a"]);
});

test("set reads JSON Pointer escapes, extends an array, and treats __proto__ as a plain name", async () => {
  const { stream, session } = await open();
  const set = (path: string, value: unknown): unknown => ({ op: "set", key: "a", path, value });
  stream.patch(3, set("/data/a~1b~01", null), set("/data/list/1", "y"), set("/data/__proto__", { admin: true }));
  const { nodes } = await until(session, { position: 3 });
  expect(JSON.stringify(nodes.get("a")?.data)).toBe(
    '{"text":"one","list":["x","y"],"a/b~1":null,"__proto__":{"admin":true}}',
  );
});

test.each([
  ["a node that isn't held", append("nobody", "x")],
  ["an append to something other than a string", { op: "append", key: "a", path: "/data/list", text: "x" }],
  ["an index beyond the end", { op: "set", key: "a", path: "/data/list/2", value: 1 }],
  ["a missing parent", { op: "set", key: "a", path: "/data/no/such", value: 1 }],
  ["an unknown operation", { op: "splice", key: "a", path: "/data/text" }],
])("%s discards the whole frame, and the client reconnects without its cursor", async (_, operation) => {
  const { server, stream, session } = await open();
  stream.patch(3, append("b", " must not show"), operation);
  expect((await server.next()).query).toEqual({});
  expect(nodesOf(session)).toEqual([first, second]);
});

test("half a frame is never applied", async () => {
  const { server, stream, session } = await open();
  stream.write(`event: patch\nid: c3\ndata: ${JSON.stringify({ position: 3, ops: [append("a", "!")] })}\n`).end();
  expect((await server.next()).query).toEqual({ cursor: "c2" });
  expect(nodesOf(session)).toEqual([first, second]);
});

test("an unknown kind, field and frame break nothing", async () => {
  const events: unknown[] = [];
  const { server, stream, session } = await open({ onFrame: ({ event }) => events.push(event) });
  const novel = { ...node("c", 3, 7, { kind: "hologram", label: "A hologram" }), depth: 3 };
  stream.write("event: rumour\nid: no-cursor\ndata: not JSON\n\n: a comment\n\n");
  stream.send("patch", { position: 3, mood: "good", ops: [{ op: "put", node: novel, urgent: true }] }, "c3");
  await until(session, { position: 3 });
  expect(nodesOf(session)).toEqual([first, second, novel]);
  expect(events).toEqual(["snapshot", "rumour", "patch"]);
  expect(server.streams).toHaveLength(1);
});

test("a burst of frames gives one notification, and a ping that changes nothing gives no new snapshot", async () => {
  const server = await startScriptedServer();
  let pinged = false;
  const session = follow(server.url, { onFrame: ({ event }) => (pinged ||= event === "ping") });
  const seen: unknown[] = [];
  const unsubscribe = session.subscribe(() => seen.push(session.getSnapshot().position));
  const stream = (await server.next()).snapshot(0, [first]);
  await expect.poll(() => seen.at(-1)).toBe(0);

  seen.length = 0;
  const frame = (position: number): string =>
    `event: patch\ndata: ${JSON.stringify({ position, ops: [append("a", ".")] })}\n\n`;
  stream.write([1, 2, 3, 4, 5].map(frame).join(""));
  await expect.poll(() => seen).toEqual([5]);

  const before = session.getSnapshot();
  stream.send("ping", { quietMs: 5, log: "ok" });
  await expect.poll(() => pinged).toBe(true);
  expect(session.getSnapshot()).toBe(before);
  unsubscribe();
});

test("a stall outlasts a resume, ends with a new event, and isn't claimed while the log is unreachable", async () => {
  const { stream, session } = await open({ stallAfterMs: 1000 });
  stream.patch(3, { op: "put", node: node("run", 0, { state: "running" }, { kind: "run", target: "status" }) });
  stream.send("ping", { quietMs: 1000, log: "ok" });
  await until(session, { stalled: true });
  stream.send("patch", { position: 3, ops: [], hasEarlier: true }, "c3");
  expect((await until(session, { hasEarlier: true })).stalled).toBe(true);
  stream.patch(4, append("a", "!"));
  expect((await until(session, { position: 4 })).stalled).toBe(false);
  stream.send("ping", { quietMs: 9000, log: "unreachable" });
  expect((await until(session, { log: "unreachable" })).stalled).toBe(false);
});
