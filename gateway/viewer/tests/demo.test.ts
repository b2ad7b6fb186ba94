import { expect, test } from "vitest";
import { listed, prompt, rows, shareBrowser, startGateway, startRedis } from "./support.js";

const newPage = shareBrowser();
const CHAT_KINDS =
  "approval assistant command compaction context custom notice plan retry subagent tool turn user workflow";

test("the demo needs no Redis, shows every chat kind, repairs a gap and edits a prompt", async () => {
  const gateway = await startGateway({ args: ["demo"] });
  const address = `${gateway.url}/?session=demo`;
  await expect.poll(gateway.output).toContain(address);
  const page = await newPage();
  await page.goto(address);

  await page.locator("[data-code=gap]").waitFor({ timeout: 100_000 });
  expect((await rows(page, "assistant")).at(-1)).toContain("when the word arrives late");
  await page.locator(".frames summary", { hasText: "gap-repaired" }).waitFor();
  await page.locator("[data-code=max-tokens]").waitFor();
  expect(await page.locator("[data-code=gap]").count()).toBe(0);
  expect((await rows(page, "assistant")).join()).toContain("when the missing word arrives late");

  await page.getByText("the poem is gone").waitFor();
  expect(await page.locator(".frames summary", { hasText: "remove user" }).count()).toBe(1);
  expect((await rows(page, "user")).join()).not.toContain("as a poem");

  const kinds = (): Promise<unknown[]> => page.locator(".row").evaluateAll((all) => all.map((row) => row.dataset.kind));
  expect([...new Set(await kinds())].sort().join(" ")).toBe(CHAT_KINDS);
  expect(await page.locator("[data-kind=tool] .card .card").count()).toBe(2);
  expect(await page.locator(".from-subagent").count()).toBe(1);

  await page.getByRole("link", { name: "Open its session" }).first().click();
  await expect.poll(() => rows(page, "user")).toEqual(["Run the tests"]);

  await page.getByRole("button", { name: "Needs you" }).click();
  await expect.poll(async () => (await listed(page)).sort()).toEqual(["demo.cleanup", "demo.invoices"]);
  await page.getByRole("link", { name: "Clear out old uploads" }).click();
  await page.getByText("Waiting for 1 approval").waitFor();
});

test("on a Redis that has a demo session, the demo leaves it alone and takes another", async () => {
  const redis = await startRedis();
  redis.append("demo", prompt("Mine"));
  const gateway = await startGateway({ args: ["demo", "--redis-url", redis.url] });
  await expect.poll(gateway.output).toContain("?session=demo-2");
  await expect.poll(async () => (await gateway.view("demo-2")).map(({ kind }) => kind)).toContain("assistant");
  expect((await gateway.view("demo")).filter(({ target }) => target === "chat")).toMatchObject([
    { data: { text: "Mine" } },
  ]);
});
