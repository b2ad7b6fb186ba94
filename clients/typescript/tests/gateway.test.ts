// The client in Node, against the real gateway.
import { expect, test } from "vitest";
import type { Session } from "../src/index.js";
import { startBlackHoleProxy } from "./support/black-hole.js";
import { askApproval, delta, endTurn, heartbeat, message, startTurn, toolCall, toolResult } from "./support/events.js";
import { startGateway } from "./support/servers.js";
import { fetchByteByByte, follow, nodesOf, until } from "./support/sessions.js";

const QUICK_PINGS = { env: { FOLDGATE_PING_INTERVAL: "200ms" } };
const dataOf = (session: Session, kind: string): unknown => nodesOf(session).find((node) => node.kind === kind)?.data;

test("a dead agent shows as stalled until it returns, but a long tool with heartbeats and an open approval don't", async () => {
  const gateway = await startGateway(QUICK_PINGS);
  const inTool = [...startTurn("Build it"), toolCall("shell", "{}")];
  await gateway.append("asking", ...inTool, askApproval("May I?"));
  await gateway.append("beating", ...inTool);
  await gateway.append("dead", ...inTool);

  const stallAfterMs = 4000;
  const everStalled = new Set<string>();
  const pings = new Map<string, number[]>();
  function watch(id: string): Session {
    pings.set(id, []);
    const session = follow(gateway.url, {
      id,
      stallAfterMs,
      onFrame({ event, data }) {
        if (event === "ping") pings.get(id)!.push((JSON.parse(data) as { quietMs: number }).quietMs);
        if (session.getSnapshot().stalled) everStalled.add(id);
      },
    });
    return session;
  }
  const [asking, beating, dead] = [watch("asking"), watch("beating"), watch("dead")];

  await expect
    .poll(
      async () => {
        await gateway.append("beating", heartbeat);
        return Math.min(pings.get("asking")!.at(-1) ?? 0, pings.get("dead")!.at(-1) ?? 0);
      },
      { interval: 100 },
    )
    .toBeGreaterThan(stallAfterMs + 500);
  expect([...everStalled]).toEqual(["dead"]);
  expect(dataOf(beating, "run")).toMatchObject({ state: "running" });
  expect(dataOf(asking, "run")).toMatchObject({ state: "waiting" });

  await gateway.append("dead", heartbeat);
  await until(dead, { stalled: false });
});

test("text that looks like SSE framing survives being read one byte at a time, in a patch and in a snapshot", async () => {
  const text = "a\u2028b\u2029c\u0085d\re\0f\r\n\r\n\n\ndata: {}\n\nevent: end\nid: 0\n\ufeff😀 \\n";
  const gateway = await startGateway();
  const live = follow(gateway.url, { fetch: fetchByteByByte });
  await until(live, { position: 0 });
  await gateway.append("s", ...startTurn("Go"), toolCall("cat", "{}"), toolResult(text));
  const late = follow(gateway.url, { fetch: fetchByteByByte });

  for (const session of [live, late]) {
    await expect.poll(() => dataOf(session, "tool")).toMatchObject({ result: { text } });
    expect(nodesOf(session)).toEqual(await gateway.view("s"));
  }
});

test("a run that ends behind a black hole shows once the pings are missed", async () => {
  const gateway = await startGateway(QUICK_PINGS);
  const proxy = await startBlackHoleProxy(gateway.port);
  const events: unknown[] = [];
  await gateway.append("s", ...startTurn("Count"), delta("One, "));
  const session = follow(proxy.url, { pingTimeoutMs: 2000, onFrame: ({ event }) => events.push(event) });
  await until(session, { position: 4 });

  proxy.swallow();
  await gateway.append("s", delta("two."), message("One, two."), ...endTurn);
  await until(session, { connection: "retrying", position: 4 });
  await until(session, { connection: "live", position: 8 });

  expect(dataOf(session, "assistant")).toMatchObject({ status: "complete", blocks: [{ text: "One, two." }] });
  expect(dataOf(session, "run")).toMatchObject({ state: "idle" });
  expect(nodesOf(session)).toEqual(await gateway.view("s"));
  expect(events.filter((event) => event === "snapshot")).toHaveLength(1);
});

test("the snapshot says how many events the gateway did not know", async () => {
  const gateway = await startGateway(QUICK_PINGS);
  const session = follow(gateway.url, { id: "s" });
  await gateway.append("s", { type: "strange" }, heartbeat);
  await expect.poll(() => session.getSnapshot().unclaimed).toBe(1);
  expect(nodesOf(session)).toEqual([]);
});

test("a stall is reported when it is due and not at the next ping, and heartbeats put it off", async () => {
  const gateway = await startGateway({ env: { FOLDGATE_PING_INTERVAL: "10m" } });
  await gateway.append("s", ...startTurn("Build it"), toolCall("shell", "{}"));
  const pings: { quietMs: number; stalled: boolean }[] = [];
  const session: Session = follow(gateway.url, {
    stallAfterMs: 1500,
    pingTimeoutMs: 1_000_000,
    onFrame({ event, data }) {
      if (event === "ping") pings.push({ ...(JSON.parse(data) as { quietMs: number }), ...session.getSnapshot() });
    },
  });
  await expect
    .poll(() => gateway.append("s", heartbeat).then(() => pings.some((ping, index) => index > 0 && !ping.stalled)), {
      interval: 100,
    })
    .toBe(true);
  await until(session, { stalled: true, connection: "live" });
  expect(pings.map(({ stalled }) => stalled)).toEqual(pings.map(({ quietMs }) => quietMs >= 1500));
});
