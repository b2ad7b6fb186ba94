import type { Page } from "playwright-core";
import { expect, test } from "vitest";
import {
  listed,
  openSession,
  prompt,
  rows,
  shareBrowser,
  spinners,
  startGateway,
  startRedis,
  startTurn,
  toolCall,
} from "./support.js";

const newPage = shareBrowser();
const WORK = [...startTurn("Build"), toolCall("shell", "make")];

async function expectLastKnown(page: Page, cause: RegExp): Promise<void> {
  await expect.poll(() => page.locator("main .banner").textContent()).toMatch(cause);
  expect(await page.locator("[data-run]").textContent()).toBe("Last known: Working");
  expect(await rows(page, "user")).toEqual(["Build"]);
  expect(await spinners(page)).toBe(0);
}

async function expectRecovered(page: Page): Promise<void> {
  await expect.poll(() => page.locator(".banner").count()).toBe(0);
  await page.getByText("Working", { exact: true }).waitFor();
  expect(await spinners(page)).toBe(2);
}

test("while Redis is down the chat and the list are marked as the last known, until it is back", async () => {
  const redis = await startRedis();
  const gateway = await startGateway({ args: ["serve", "--index", "--redis-url", redis.url] });
  redis.append("s", ...WORK);
  const page = await openSession(await newPage(), gateway.url);
  await expect.poll(() => listed(page)).toEqual(["s"]);

  await redis.kill();
  await expectLastKnown(page, /can't read the log/);
  await page.getByText("Log unreachable").waitFor();
  await page.getByText("This is the last known list").waitFor();
  expect(await listed(page)).toEqual(["s"]);

  (await startRedis([], redis.port)).append("s", ...WORK);
  await expectRecovered(page);
});

test("a gateway that is gone, and then one that turns the stream away, are each named as the cause", async () => {
  const redis = await startRedis();
  const args = ["serve", "--redis-url", redis.url];
  const gateway = await startGateway({ args });
  redis.append("s", ...WORK);
  const page = await openSession(await newPage(), gateway.url);

  await gateway.kill();
  await expectLastKnown(page, /can't be reached/);

  // The page is kept from the gateway until another viewer has taken its only place.
  await page.context().setOffline(true);
  await startGateway({ args, port: gateway.port, env: { FOLDGATE_MAX_VIEWERS: "1" } });
  const other = await fetch(`${gateway.url}/v1/sessions/s/stream`);
  await page.context().setOffline(false);
  await expectLastKnown(page, /turned the stream away: .*viewers/);

  await other.body!.cancel();
  await expectRecovered(page);
});

test("an error in a list of ids clears by itself", async () => {
  const redis = await startRedis();
  const gateway = await startGateway({ args: ["serve", "--redis-url", redis.url] });
  await redis.kill();
  const page = await newPage();
  await page.goto(gateway.url);
  await page.locator("nav .banner").waitFor();

  (await startRedis([], redis.port)).append("s", prompt("Back"));
  await expect.poll(() => listed(page)).toEqual(["s"]);
  expect(await page.locator(".banner").count()).toBe(0);
});
