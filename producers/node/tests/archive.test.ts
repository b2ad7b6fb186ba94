// A log grows past `archive-size` during a run, and moves to the archive.
import { pathToFileURL } from "node:url";
import { describe, expect, test } from "vitest";
import { delta, openRun, START, startWorld, temporaryDirectory, type World } from "./support.js";

const KEY = "agent:s:events";
const RESULTS = Array.from({ length: 9 }, (_, nth) => ({
  type: "tool/result",
  data: { callId: `c${nth}`, content: "x".repeat(2_000_000) },
}));

/** Starts a run after more earlier entries than a move leaves in Redis, so that a move always shows. */
async function startRun(
  way: "node-redis" | "gateway",
): Promise<{ world: World; run: Awaited<ReturnType<typeof openRun>> }> {
  const world = await startWorld([], {
    FOLDGATE_ARCHIVE_URL: pathToFileURL(temporaryDirectory()).href,
    FOLDGATE_STALL_AFTER: "1h",
  });
  world.redis.cli("XADD", KEY, "1-0", "event", JSON.stringify({ type: "user/message", data: { content: "Old" } }));
  world.redis.cli("-r", "1100", "XADD", KEY, "1-*", "event", JSON.stringify({ type: "heartbeat" }));
  // With no heartbeats, the run's last entry stays behind the results however long they take.
  const run = await openRun(world.producer(way, { heartbeatMs: Infinity }));
  for (const event of [START, delta("Working")]) await run.write(event);
  await expect.poll(world.story).toBe("running: > Old | Working (streaming)");
  return { world, run };
}

async function untilMoved({ redis }: World): Promise<void> {
  await expect.poll(() => redis.cli("XRANGE", KEY, "1-0", "1-0"), { timeout: 90_000 }).toBe("");
}

describe.each(["node-redis", "gateway"] as const)("through %s", (way) => {
  test.each(["others", "the run"])("a run completes when large results from %s move its log", async (who) => {
    const { world, run } = await startRun(way);
    for (const result of RESULTS) await (who === "others" ? world.producer().append("s", result) : run.write(result));
    await untilMoved(world);
    // The results follow once the run has gone on past them. If they came slowly, a move may take only the first few,
    // and leave too little for another.
    const goOn = () =>
      run.write(delta(" on")).then(() => Number(world.redis.cli("MEMORY", "USAGE", KEY, "SAMPLES", "0")));
    await expect.poll(goOn, { interval: 200, timeout: 90_000 }).toBeLessThan(18_000_000);
    run.finish();
    expect(await run.outcome).toBe("completed");
    expect(await world.story()).toMatch(/^idle: > Old \| Working[^!]* on[^!]*\[completed\]$/);
  });

  test("a stop reaches a run whose log has moved", async () => {
    const { world, run } = await startRun(way);
    for (const result of RESULTS) await world.producer().append("s", result);
    await untilMoved(world);
    await world.producer().stop("s");
    expect(await run.outcome).toBe("aborted");
  });
});
