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
  return page.locator("main").innerHTML();
}
