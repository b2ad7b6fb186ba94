// A picture that is too large for a view, and a way to see that a page has drawn it.
import type { Page } from "playwright-core";
import { expect } from "vitest";

export const WIDTH = 200;

/** A screenshot of noise, which no format can make small. */
export async function takeScreenshot(page: Page): Promise<Buffer> {
  await page.setContent("<canvas></canvas>");
  await page.locator("canvas").evaluate((canvas: HTMLCanvasElement, width) => {
    const noise = new ImageData((canvas.width = width), (canvas.height = 80));
    crypto.getRandomValues(noise.data);
    canvas.getContext("2d")!.putImageData(noise, 0, 0);
  }, WIDTH);
  const png = await page.locator("canvas").screenshot();
  expect(png.length).toBeGreaterThan(16 << 10);
  return png;
}

/** Each picture that has loaded, as its width and its address. */
export function picturesOn(page: Page): Promise<[number, string][]> {
  return page
    .locator("img")
    .evaluateAll((images: HTMLImageElement[]) =>
      images.filter(({ complete }) => complete).map(({ naturalWidth, src }): [number, string] => [naturalWidth, src]),
    );
}
