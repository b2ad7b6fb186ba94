import { createHmac } from "node:crypto";
import { expect, test } from "vitest";
import { type Gateway, openSession, rows, shareBrowser, startGateway, startTurn } from "./support.js";

const newPage = shareBrowser();
const SECRET = "a secret that only these tests use, long enough for HS256";

function sign(claims: object = {}, lifeSeconds = 600): string {
  const payload = { exp: Math.floor(Date.now() / 1000) + lifeSeconds, sessions: ["s"], ...claims };
  const body = [{ alg: "HS256", typ: "JWT" }, payload]
    .map((part) => Buffer.from(JSON.stringify(part)).toString("base64url"))
    .join(".");
  return `${body}.${createHmac("sha256", SECRET).update(body).digest("base64url")}`;
}

async function startGuardedGateway(): Promise<Gateway> {
  const gateway = await startGateway({ env: { FOLDGATE_AUTH_SECRET: SECRET }, token: sign({ publish: true }) });
  await gateway.append("s", ...startTurn("Private"));
  return gateway;
}

test.each(["#", "&"])("a token after %s leaves the address bar, and outlasts a reload", async (separator) => {
  const gateway = await startGuardedGateway();
  const page = await openSession(await newPage(), gateway.url, `session=s${separator}token=${sign()}`);
  expect(page.url()).toBe(`${gateway.url}/?session=s`);
  await page.reload();
  await expect.poll(() => rows(page, "user")).toEqual(["Private"]);
  await expect.poll(() => page.locator("nav li").allTextContents()).toEqual(["s"]);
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

test("a token without the chat says so, and shows the run's state", async () => {
  const gateway = await startGuardedGateway();
  const page = await openSession(await newPage(), gateway.url, `session=s#token=${sign({ targets: ["status"] })}`);
  await page.getByText("doesn't cover this session's chat").waitFor();
  expect(await page.locator("[data-run]").getAttribute("data-run")).toBe("running");
});

test("with no token the page asks for one, and again for one that is garbled or for another session", async () => {
  const gateway = await startGuardedGateway();
  const page = await newPage();
  async function answer(heading: string, token: string): Promise<void> {
    await page.getByRole("heading", { name: heading }).waitFor();
    await page.getByLabel("Token").fill(token);
    await Promise.all([page.waitForEvent("load"), page.keyboard.press("Enter")]);
  }
  await page.goto(`${gateway.url}/?session=s`);
  await answer("needs a valid token", "eyJ…");
  await answer("needs a valid token", sign({ sessions: ["other"] }));
  await answer("doesn't allow this", sign());
  await expect.poll(() => rows(page, "user")).toEqual(["Private"]);
});

test("when the token expires the page keeps its rows and asks for another", async () => {
  const gateway = await startGuardedGateway();
  const page = await newPage();
  await openSession(page, gateway.url, `session=s#token=${sign({}, 12)}`);
  await page.getByRole("heading", { name: "needs a valid token" }).waitFor();
  expect(await rows(page, "user")).toEqual(["Private"]);
});
