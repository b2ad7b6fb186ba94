import type { Page } from "playwright-core";
import { expect, test } from "vitest";
import {
  type Gateway,
  listed,
  openSession,
  rows,
  SECRET,
  shareBrowser,
  sign,
  startGateway,
  startTurn,
} from "./support.js";

const newPage = shareBrowser();

async function startGuardedGateway(): Promise<Gateway> {
  const gateway = await startGateway({
    env: { FOLDGATE_AUTH_SECRET: SECRET },
    token: sign({ sessions: ["*"], publish: true }),
  });
  await gateway.append("s", ...startTurn("Private"));
  await gateway.append("other", ...startTurn("Another's"));
  return gateway;
}

async function paste(page: Page, token: string): Promise<void> {
  await page.getByLabel("Token").fill(token);
  await page.keyboard.press("Enter");
}

test.each(["#", "&"])("a token after %s leaves the address bar, and outlasts a reload", async (separator) => {
  const gateway = await startGuardedGateway();
  const page = await openSession(await newPage(), gateway.url, `session=s${separator}token=${sign()}`);
  expect(page.url()).toBe(`${gateway.url}/?session=s`);
  await page.reload();
  await expect.poll(() => rows(page, "user")).toEqual(["Private"]);
  await expect.poll(() => listed(page)).toEqual(["s"]);
});

test("a token in an HttpOnly cookie that lacks some targets shows the rest", async () => {
  const gateway = await startGuardedGateway();
  const page = await newPage();
  await page
    .context()
    .addCookies([{ name: "foldgate_token", value: sign({ targets: ["chat"] }), url: gateway.url, httpOnly: true }]);
  await openSession(page, gateway.url);
  expect(await rows(page, "user")).toEqual(["Private"]);
  expect(await page.locator("[data-run], [role=alert]").count()).toBe(0);
});

test("if asking which targets a token has fails, trying again asks again", async () => {
  const gateway = await startGuardedGateway();
  const page = await newPage();
  await page.route("**/view?*", (route) => route.abort());
  await page.goto(`${gateway.url}/?session=s#token=${sign({ targets: ["chat"] })}`);
  const again = page.getByRole("main").getByRole("button", { name: "Try again" });
  await again.waitFor();
  await page.unroute("**/view?*");
  await again.click();
  await expect.poll(() => rows(page, "user")).toEqual(["Private"]);
});

test("a token without the chat says so, and shows the run's state", async () => {
  const gateway = await startGuardedGateway();
  const page = await openSession(await newPage(), gateway.url, `session=s#token=${sign({ targets: ["status"] })}`);
  await page.getByText("doesn't cover this session's chat").waitFor();
  expect(await page.locator("[data-run]").getAttribute("data-run")).toBe("running");
});

test("with no token the page asks for one, and again for one that is garbled or for another session", async () => {
  const gateway = await startGuardedGateway();
  const page = await newPage();
  await page.goto(`${gateway.url}/?session=s`);
  await page.getByRole("heading", { name: "needs a valid token" }).waitFor();
  await paste(page, "eyJ…");
  await page.getByText("That token was not taken").waitFor();
  await paste(page, sign({ sessions: ["other"] }));
  await page.getByRole("heading", { name: "doesn't allow this" }).waitFor();
  await paste(page, `Bearer ${sign()} `);
  await expect.poll(() => rows(page, "user")).toEqual(["Private"]);
});

test("when the token expires the page keeps its rows as the last known, and takes another", async () => {
  const gateway = await startGuardedGateway();
  const page = await newPage();
  await openSession(page, gateway.url, `session=s#token=${sign({}, 12)}`);
  await page.getByRole("heading", { name: "needs a valid token" }).waitFor();
  expect(await page.getByRole("alert").textContent()).toContain("expired");
  expect(await rows(page, "user")).toEqual(["Private"]);
  expect(await page.locator("[data-run]").textContent()).toBe("Last known: Working");
  expect(await page.locator(".icon-spinner").count()).toBe(0);

  await paste(page, sign());
  await page.getByText("Working", { exact: true }).waitFor();
  await expect.poll(() => listed(page)).toEqual(["s"]);
});

test("a narrow token can be replaced, a bad paste or address keeps the good one, and signing out drops it", async () => {
  const gateway = await startGuardedGateway();
  const page = await openSession(await newPage(), gateway.url, `session=s#token=${sign({ targets: ["status"] })}`);
  await page.getByRole("button", { name: "Replace token" }).click();
  await paste(page, sign());
  await expect.poll(() => rows(page, "user")).toEqual(["Private"]);

  await page.getByRole("button", { name: "Replace token" }).click();
  await paste(page, sign({}, -1));
  await page.getByText(/not taken: .*expired/).waitFor();
  await openSession(page, gateway.url, "session=s&token=wrong");
  await page.getByText("The token in the address was not taken").waitFor();
  expect(await rows(page, "user")).toEqual(["Private"]);

  await page.getByRole("button", { name: "Sign out" }).click();
  await page.getByRole("heading", { name: "needs a valid token" }).waitFor();
  expect(await page.content()).not.toContain("Private");
  expect(await page.evaluate(() => sessionStorage.length)).toBe(0);
});

test("a token that is no longer valid gives way to a valid cookie", async () => {
  const gateway = await startGuardedGateway();
  const page = await newPage();
  await page.goto(gateway.url);
  await page.evaluate((expired) => sessionStorage.setItem("foldgate-token", expired), sign({}, -1));
  await page.context().addCookies([{ name: "foldgate_token", value: sign(), url: gateway.url, httpOnly: true }]);
  await openSession(page, gateway.url);
  expect(await rows(page, "user")).toEqual(["Private"]);
});

test("after another user's token, Back shows none of the first user's rows", async () => {
  const gateway = await startGuardedGateway();
  const page = await openSession(await newPage(), gateway.url, `session=s#token=${sign()}`);
  await page.getByRole("link", { name: "Foldgate" }).click();
  await page.getByRole("button", { name: "Replace token" }).click();
  await paste(page, sign({ sessions: ["other"] }));
  await expect.poll(() => listed(page)).toEqual(["other"]);
  await page.goBack();
  await page.getByRole("heading", { name: "doesn't allow this" }).waitFor();
  expect(await page.content()).not.toContain("Private");
});
