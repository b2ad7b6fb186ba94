import { createElement } from "react";
import { renderToString } from "react-dom/server";
import { expect, test, vi } from "vitest";
import { createSession, type View } from "../src/index.js";
import { shareBrowser } from "./support/browser.js";
import { prompt } from "./support/events.js";
import { Chat } from "./support/rendered-app.js";
import { bundle, startSite } from "./support/site.js";

const newPage = shareBrowser();

test("a server renders the rows of /view, and the page hydrates them and resumes from its cursor", async () => {
  const { gateway, address, files } = await startSite(bundle("rendered-app.tsx"));
  await gateway.append("s", prompt("First"));
  const initial = (await (await fetch(`${gateway.url}/v1/sessions/s/view`)).json()) as View;
  const options = { gateway: gateway.url, id: "s", initial };

  const unused = vi.fn<typeof fetch>();
  const html = renderToString(createElement(Chat, { session: createSession({ ...options, fetch: unused }) }));
  expect(html).toBe("<p>First</p>");
  expect(unused).not.toHaveBeenCalled();

  files["/"] = files["/"]!.replace("<main>", `<main>${html}`);
  await gateway.append("s", prompt("Second"));
  const page = await newPage();
  await page.goto(address());
  // React reports a mismatch as an uncaught error, which fails the test.
  expect(await page.evaluate(`hydrateLate(${JSON.stringify(options)})`)).toBe("patch");
  await expect.poll(() => page.locator("p").allTextContents()).toEqual(["First", "Second"]);
});
