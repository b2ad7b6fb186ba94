// A rolling upgrade and its rollback: replicas of two versions on one Redis, and viewers that move between them.
//   tsx scripts/side-by-side.ts OLD_BINARY NEW_BINARY OLD_SETTINGS_FILE
// scripts/check-release builds the binaries, and runs this.
import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { createClient, createSession, type SessionOptions, type ViewNode } from "../clients/typescript/src/index.js";
import { delta, endTurn, message, startTurn } from "../clients/typescript/tests/support/events.js";
import { createApp } from "../clients/typescript/tests/support/outside.js";
import {
  eventually,
  type Gateway,
  launchGateway,
  launchRedis,
  mintToken,
} from "../clients/typescript/tests/support/processes.js";
import { installReleasedClient } from "../clients/typescript/tests/support/released.js";

const [oldBinary, newBinary, settings] = process.argv.slice(2) as [string, string, string];
const env = { FOLDGATE_AUTH_SECRET: randomUUID(), FOLDGATE_CHECKPOINT_EVERY: "5" };
const token = mintToken(["--session", "*", "--publish"], env, oldBinary);
const cleanups: (() => unknown)[] = [];

function replyOf(nodes: Iterable<ViewNode>): string | undefined {
  const reply = [...nodes].find(({ kind }) => kind === "assistant");
  return (reply?.data as { blocks: { text: string }[] } | undefined)?.blocks[0]?.text;
}

/** A load balancer, which sends every request to one replica and cuts the others' connections. */
function createBalancer(first: Gateway): { fetch: SessionOptions["fetch"]; moveTo: (replica: Gateway) => void } {
  let current = { replica: first, cut: new AbortController() };
  return {
    fetch: (path, init) =>
      fetch(current.replica.url + path, { ...init, signal: AbortSignal.any([init.signal!, current.cut.signal]) }),
    moveTo(replica) {
      current.cut.abort();
      current = { replica, cut: new AbortController() };
    },
  };
}

try {
  const redis = await launchRedis();
  const app = createApp();
  cleanups.push(redis.kill, app.remove);
  async function launch(bin: string, ...flags: string[]): Promise<Gateway> {
    const args = ["serve", "--config", settings, "--redis-url", redis.url, ...flags];
    const replica = await launchGateway({ bin, args, env, token });
    cleanups.push(replica.kill);
    return replica;
  }
  const replicas = {
    old: await launch(oldBinary),
    new: await launch(newBinary),
    indexing: await launch(newBinary, "--index"),
  };

  const balancer = createBalancer(replicas.old);
  const connection = { fetch: balancer.fetch, token: () => token };
  const viewers = {
    "the old client": (await installReleasedClient(app)).createSession({ id: "s", ...connection }),
    createSession: createSession({ id: "s", ...connection }),
    createClient: createClient(connection).session({ id: "s" }),
  };
  for (const viewer of Object.values(viewers)) cleanups.push(viewer.subscribe(() => {}));

  let text = "";
  async function expectEverybodyAgrees(replica: Gateway): Promise<void> {
    const view = await replica.view("s");
    assert.equal(replyOf(view), text);
    for (const [name, viewer] of Object.entries(viewers)) {
      await eventually(() => assert.deepEqual([...viewer.getSnapshot().nodes.values()], view, `${name} is behind`));
    }
  }

  await replicas.old.append("s", ...startTurn("Count"));
  for (const name of ["old", "new", "old", "indexing", "new", "old", "new"] as const) {
    balancer.moveTo(replicas[name]);
    // Enough for each replica to replace the others' checkpoint.
    for (const writer of Object.values(replicas)) {
      const words = ["a ", "b ", `${text.length} `];
      await writer.append("s", ...words.map(delta));
      text += words.join("");
      await expectEverybodyAgrees(replicas[name]);
    }
    console.log(`Every viewer has the view of the ${name} replica.`);
  }
  await replicas.old.append("s", message(text), ...endTurn);
  await expectEverybodyAgrees(replicas.new);

  // With the rest gone, each version in turn starts from the checkpoint that the other left.
  for (const replica of Object.values(replicas)) await replica.kill();
  const checkpoint = (): string => redis.cli("GET", "foldgate:s:checkpoint");
  redis.cli("DEL", "foldgate:s:checkpoint");
  for (const bin of [oldBinary, newBinary, oldBinary]) {
    const before = checkpoint();
    const cold = await launch(bin);
    balancer.moveTo(cold);
    await expectEverybodyAgrees(cold);
    await eventually(() => assert.notEqual(checkpoint(), before, "it saved no checkpoint"));
    await cold.kill();
  }
  console.log("Each version opens a session that has the other's checkpoint.");
} finally {
  for (const cleanup of cleanups.reverse()) await cleanup();
}
