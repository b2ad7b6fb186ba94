import { createHmac } from "node:crypto";
import type { Page } from "playwright-core";

export * from "../../../clients/typescript/tests/support/browser.js";
export * from "../../../clients/typescript/tests/support/events.js";
export * from "../../../clients/typescript/tests/support/servers.js";

/** Opens a session in the viewer, and waits for its first frame. */
export async function openSession(page: Page, gatewayUrl: string, query = "session=s"): Promise<Page> {
  await page.goto(`${gatewayUrl}/?${query}`);
  await connectionIs(page, "live");
  return page;
}

export function connectionIs(page: Page, state: string): Promise<void> {
  return page.locator(`[data-connection=${state}]`).waitFor();
}

/** The text of each row of a kind. */
export function rows(page: Page, kind: string): Promise<string[]> {
  return page.locator(`.row[data-kind=${kind}]`).allTextContents();
}

/** All that a reader can see or unfold of the session. */
export function sessionMarkup(page: Page): Promise<string> {
  return page.locator(".chat, .composer").evaluateAll((all) => all.map(({ outerHTML }) => outerHTML).join(""));
}

/** The ids in the list of sessions, from the top. */
export function listed(page: Page): Promise<string[]> {
  return page.locator("nav li").evaluateAll((all) => all.map((entry) => entry.dataset.session!));
}

export function spinners(page: Page): Promise<number> {
  return page.locator("main .icon-spinner").count();
}

export const SECRET = "a secret that only these tests use, long enough for HS256";

export function sign(claims: object = {}, lifeSeconds = 600): string {
  const payload = { exp: Math.floor(Date.now() / 1000) + lifeSeconds, sessions: ["s"], ...claims };
  const body = [{ alg: "HS256", typ: "JWT" }, payload]
    .map((part) => Buffer.from(JSON.stringify(part)).toString("base64url"))
    .join(".");
  return `${body}.${createHmac("sha256", SECRET).update(body).digest("base64url")}`;
}
