// Lists that are filtered by label, title or state.
import { expect, test } from "vitest";
import { createClient, type Session } from "../src/index.js";
import { shareBrowser } from "./support/browser.js";
import { prompt } from "./support/events.js";
import { startGateway } from "./support/servers.js";
import { nodesOf, subscribed, until } from "./support/sessions.js";
import { bundle, startSite } from "./support/site.js";

const newPage = shareBrowser();
const ids = (list: Session): string =>
  nodesOf(list)
    .map(({ id }) => id)
    .sort()
    .join();
const labelled = (labels: object): unknown => ({ type: "session/update", data: { labels } });

test("lists that differ only in a filter keep their own rows, and a bad filter disturbs no other", async () => {
  const gateway = await startGateway({ env: { FOLDGATE_NO_AUTH_ALL_ROUTES: "true" } });
  await gateway.append("ann:1", prompt("Tides"), labelled({ a: true }));
  await gateway.append("ann:2", prompt("Trains"), labelled({ b: true }));
  const paths: string[] = [];
  const client = createClient({
    gateway: gateway.url,
    fetch: (url, init) => (paths.push(new URL(url).pathname), fetch(url, init)),
  });
  const filters = [{ label: [], q: " " }, { label: ["a"] }, { label: ["-a"] }, { q: "tid" }, { q: "tra" }];
  const lists = filters.map((filter) => subscribed(client.list({ prefix: "ann:", ...filter })));
  await expect.poll(() => lists.map(ids)).toEqual(["ann:1,ann:2", "ann:1", "ann:2", "ann:1", "ann:2"]);

  // Each of these makes the others resume from their cursors.
  await until(subscribed(client.list({ prefix: "ann:", q: "🌊".slice(0, 1) })), { connection: "live" });
  const { refusal } = await until(subscribed(client.list({ label: ["a".repeat(65)] })), { connection: "refused" });
  expect(refusal?.status).toBe(400);
  await gateway.append("ann:2", labelled({ a: true }));
  await expect.poll(() => lists.map(ids)).toEqual(["ann:1,ann:2", "ann:1,ann:2", "", "ann:1", "ann:2"]);
  expect(paths.filter((path) => path !== "/v1/stream")).toHaveLength(1);
});

test.each([[["a,b"]], [[""]], [[undefined]], ["a,b"]])("the label %j is refused", (label) => {
  expect(() => createClient().list({ label: label as never })).toThrow("no comma");
});

test("a search box asks once typing pauses, and keeps its rows until the answer, but not for another user", async () => {
  const { gateway, address } = await startSite(bundle("searching-app.tsx"));
  for (const [id, title] of Object.entries({ "ann:1": "Tides", "ann:2": "Trains", "bob:1": "Trams" })) {
    await gateway.append(id, prompt(title));
  }
  const page = await newPage();
  const asked = new Set<string | undefined>();
  page.on("request", (request) => {
    const body = request.postDataJSON() as { watch: { q?: string }[] } | null;
    for (const { q } of body?.watch ?? []) asked.add(q);
  });
  await page.clock.install();
  await page.goto(address());
  const shown = (): Promise<string> => page.locator("p").innerText();
  const takeRenders = async (): Promise<string[]> => [...new Set(await page.evaluate(() => window.renders.splice(0)))];
  await expect.poll(shown).toBe("Tides,Trains");
  await takeRenders();

  // The page's time stands still, so that a slow machine makes no pause.
  await page.clock.pauseAt(Date.now() + 10_000);
  await page.locator("input").pressSequentially("tra");
  await page.clock.resume();
  await expect.poll(shown).toBe("Trains");
  expect(await takeRenders()).toEqual(["ann: Tides,Trains", "ann: Trains"]);
  expect([...asked]).toEqual([undefined, "tra"]);

  await page.locator("button").click();
  await expect.poll(shown).toBe("Trams");
  expect(await takeRenders()).toEqual(["bob: ", "bob: Trams"]);
  await expect.poll(async () => (await fetch(`${gateway.url}/metrics`)).text()).toMatch(/^foldgate_viewers 1$/m);
});
