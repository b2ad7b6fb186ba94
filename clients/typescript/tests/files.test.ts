import { expect, test } from "vitest";
import { fileUrl, type NodeData, type View } from "../src/index.js";
import { shareBrowser } from "./support/browser.js";
import { mintToken } from "./support/servers.js";
import { startSite } from "./support/site.js";

const newPage = shareBrowser();

test("only a file that the log holds has a URL, and the token goes only to the gateway", () => {
  const options = { gateway: "https://example.com/under", token: "a+b" };
  const large = { href: "/v1/sessions/s/files/0f", url: "data:image/png;base64," };
  expect(fileUrl(large, options)).toBe("https://example.com/under/v1/sessions/s/files/0f?token=a%2Bb");
  expect(fileUrl(large)).toBe(large.href);
  expect(fileUrl({ url: "data:,small" }, options)).toBe("data:,small");
  expect(fileUrl({ url: "https://other.example/a.png" }, options)).toBeUndefined();
  expect(fileUrl({ href: "//other.example/a.png" }, { token: "a" })).toBeUndefined();
});

test("an <img> on another origin shows a large picture with a token, and not once it is deleted", async () => {
  const env = { FOLDGATE_AUTH_SECRET: "a secret that only this test uses, long enough for HS256" };
  const token = mintToken(["--session", "s", "--publish"], env);
  const { gateway, address } = await startSite("", { env, token });
  const page = await newPage();
  await page.goto(address());
  // A decoder ignores what follows a picture's end.
  const png = Buffer.concat([
    await page.screenshot({ clip: { x: 0, y: 0, width: 24, height: 24 } }),
    Buffer.alloc(20_000),
  ]);
  const content = [{ type: "image", mediaType: "image/png", data: png.toString("base64") }];
  await gateway.append("s", { type: "user/message", data: { id: "u1", content } });
  const view = (await (await fetch(`${gateway.url}/v1/sessions/s/view?targets=chat&token=${token}`)).json()) as View;
  const url = fileUrl((view.nodes[0]!.data as NodeData["user"]).attachments![0]!, { gateway: gateway.url, token })!;

  async function width(crossOrigin: string | null): Promise<number> {
    await page.reload();
    return page.evaluate(
      async (attributes) => {
        const image = Object.assign(new Image(), attributes);
        await image.decode().catch(() => {});
        return image.naturalWidth;
      },
      { crossOrigin, src: url },
    );
  }
  expect([await width(null), await width("anonymous")]).toEqual([24, 24]);
  await gateway.append("s", { type: "chat/delete", data: { id: "u1" } });
  expect(await width("anonymous")).toBe(0);
});
