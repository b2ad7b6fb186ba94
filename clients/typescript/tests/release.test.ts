// Apps that were shipped with an earlier client go on working with this gateway.
import { expect, onTestFinished, test } from "vitest";
import { delta, endTurn, message, prompt, startTurn } from "./support/events.js";
import { createApp } from "./support/outside.js";
import { installReleasedClient } from "./support/released.js";
import { startGateway, startRedis } from "./support/servers.js";

test("the client of 0.1.0 streams, resumes after a restart, pages back and follows a rewind", async () => {
  const app = createApp();
  onTestFinished(app.remove);
  const { createSession } = await installReleasedClient(app);
  const redis = await startRedis();
  const args = ["serve", "--redis-url", redis.url];
  let gateway = await startGateway({ args });
  redis.append("s", prompt("Earlier"), ...startTurn("Count"));

  const events: unknown[] = [];
  const session = createSession({
    gateway: gateway.url,
    id: "s",
    window: 1,
    onFrame: ({ event }) => events.push(event),
  });
  onTestFinished(session.subscribe(() => {}));
  const nodes = () => [...session.getSnapshot().nodes.values()];
  const reply = () => nodes().find(({ kind }) => kind === "assistant")?.data;
  await expect.poll(session.getSnapshot).toMatchObject({ connection: "live", hasEarlier: true });

  redis.append("s", delta("One, "));
  await expect.poll(reply).toMatchObject({ status: "streaming", blocks: [{ text: "One, " }] });
  await gateway.kill();
  redis.append("s", delta("two."), message("One, two."), ...endTurn);
  gateway = await startGateway({ args, port: gateway.port });
  await expect.poll(reply).toMatchObject({ status: "complete", blocks: [{ text: "One, two." }] });

  session.loadEarlier();
  await expect.poll(nodes).toEqual(await gateway.view("s"));

  const beforeRewind = nodes().length;
  redis.append("s", { type: "user/message", data: { id: "m2", content: "Never mind" } });
  await expect.poll(nodes).toHaveLength(beforeRewind + 1);
  redis.append("s", { type: "chat/rewind", data: { from: "m2" } });
  await expect.poll(nodes).toHaveLength(beforeRewind);
  expect(nodes()).toEqual(await gateway.view("s"));
  expect(events.filter((event) => event === "snapshot")).toHaveLength(1);
});
