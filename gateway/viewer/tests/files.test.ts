import { randomBytes } from "node:crypto";
import { readFile } from "node:fs/promises";
import type { Page } from "playwright-core";
import { expect, test } from "vitest";
import { openSession, SECRET, shareBrowser, sign, startGateway } from "./support.js";

const newPage = shareBrowser();

const promptWith = (mediaType: string, bytes: Buffer, name?: string): unknown => ({
  type: "user/message",
  data: { id: "u1", content: [{ type: "file", mediaType, name, data: bytes.toString("base64") }] },
});

/** 400 pixels wide, and of text that does not compress to what a frame would hold. */
async function largeScreenshot(): Promise<Buffer> {
  const page = await newPage({ viewport: { width: 400, height: 600 } });
  await page.setContent(`<p style="word-break: break-all">${randomBytes(2000).toString("base64")}</p>`);
  const png = await page.screenshot();
  expect(png.length).toBeGreaterThan(32 << 10);
  return png;
}

function widthOf(page: Page, selector: string): Promise<number> {
  return page.locator(selector).evaluate((image: HTMLImageElement) => image.naturalWidth);
}

test.each(["no auth", "a token", "a cookie"])("a large screenshot shows as a picture, with %s", async (way) => {
  const guard = { env: { FOLDGATE_AUTH_SECRET: SECRET }, token: sign({ publish: true }) };
  const gateway = await startGateway(way === "no auth" ? {} : guard);
  await gateway.append("s", promptWith("image/png", await largeScreenshot()));
  const page = await newPage();
  if (way === "a cookie")
    await page.context().addCookies([{ name: "foldgate_token", value: sign(), url: gateway.url }]);
  await openSession(page, gateway.url, way === "a token" ? `session=s#token=${sign()}` : "session=s");
  await expect.poll(() => widthOf(page, ".row img")).toBe(400);
  expect(await page.getByText("Cut short").count()).toBe(0);

  await page.goto(await page.locator(".row img").evaluate((image: HTMLImageElement) => image.src));
  await expect.poll(() => widthOf(page, "img")).toBe(400);
});

test.each(["image/svg+xml", "text/html"])("a large %s file is a download, and is never drawn", async (mediaType) => {
  const gateway = await startGateway();
  const bytes = Buffer.from(`<svg xmlns="http://www.w3.org/2000/svg"><!-- ${"x".repeat(20_000)} --></svg>`);
  await gateway.append("s", promptWith(mediaType, bytes, "Zoë’s plan.txt"));
  const page = await openSession(await newPage(), gateway.url);
  const link = page.getByRole("link", { name: "Zoë’s plan.txt (20.1 kB)" });
  // The gateway's own headers must make it one.
  await link.evaluate((anchor) => anchor.removeAttribute("download"));
  const [download] = await Promise.all([page.waitForEvent("download"), link.click()]);
  expect(await page.locator(".row img").count()).toBe(0);
  expect(download.suggestedFilename()).toBe("Zoë’s plan.txt");
  expect(await readFile(await download.path())).toEqual(bytes);
});
