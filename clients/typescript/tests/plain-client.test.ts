// The `EventSource` client that the documentation prints, run as it stands.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import type { ViewNode } from "../src/index.js";
import { shareBrowser } from "./support/browser.js";
import { delta, endTurn, message, startTurn } from "./support/events.js";
import { startGateway, startRedis } from "./support/servers.js";

const newPage = shareBrowser();
const guide = readFileSync(join(import.meta.dirname, "../../../docs/clients.md"), "utf8");
const script = [...guide.matchAll(/```js\n(.*?)```/gs)].map(([, code]) => code).join("\n");

test("the plain client follows a session across a restart of the gateway", async () => {
  const redis = await startRedis();
  const args = ["serve", "--redis-url", redis.url];
  const gateway = await startGateway({ args });
  const page = await newPage();
  // Any page of the gateway's origin will do.
  await page.goto(`${gateway.url}/healthz`);
  await page.addScriptTag({ content: script });
  const shown = (): Promise<string> => page.locator("body").innerText();

  redis.append("demo", ...startTurn("Count"), delta("One"));
  await expect.poll(shown).toContain('"One"');
  redis.append("demo", delta(", two"));
  await expect.poll(shown).toContain('"One, two"');
  await gateway.kill();
  redis.append("demo", delta(", three"), message("One, two, three"), ...endTurn);
  const restarted = await startGateway({ args, port: gateway.port });

  await expect.poll(async () => JSON.parse(await shown()) as ViewNode[]).toEqual(await restarted.view("demo"));
  expect(await shown()).toContain('"One, two, three"');
});
