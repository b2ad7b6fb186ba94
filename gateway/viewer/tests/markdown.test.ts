import { createRequire } from "node:module";
import type { Paragraph } from "mdast";
import type { Locator } from "playwright-core";
import { expect, test } from "vitest";
import { type Document, parse } from "../src/markdown/parse.js";
import { delta, message, openSession, shareBrowser, startGateway, startTurn } from "./support.js";

const newPage = shareBrowser();
const spec = createRequire(import.meta.url)("commonmark-spec") as { tests: { markdown: string; html: string }[] };
const EXAMPLES = spec.tests.map(({ markdown, html }) => ({
  markdown: markdown.replaceAll("→", "\t"),
  html: html.replaceAll("→", "\t"),
}));

/** Shows a reply on a real gateway, and so under its security policy. */
async function show(text: string): Promise<Locator> {
  const gateway = await startGateway();
  await gateway.append("s", ...startTurn("Go"), delta(text));
  return (await openSession(await newPage(), gateway.url)).locator(".markdown");
}

test("entities are decoded, and what only looks like one stays", async () => {
  const reply = await show("**Q&A;** &amp; &copy; &#35; &notanentity; `&amp;`");
  expect(await reply.innerText()).toBe("Q&A; & © # &notanentity; &amp;");
  expect(await reply.locator("strong").textContent()).toBe("Q&A;");
});

test("no character, address or line break is lost", async () => {
  const same = [
    "x==1 and y==2",
    "5~10 or 20~30",
    "one line\nand the next",
    "<div>\n  <b>raw</b>\n</div>",
    "<i>a</i>\n<i>b</i>",
    "[Note]: done",
  ];
  const links = "[notes](docs/notes.md), [write](mailto:ann@example.com), [call](tel:123), ![chart](chart.png)";
  const reply = await show([...same, links, "| a |\n|---|\n| b | surplus |", "[^1]: An unused footnote"].join("\n\n"));
  const text = await reply.innerText();
  for (const part of [
    ...same,
    "notes (docs/notes.md)",
    "call (tel:123)",
    "chart (chart.png)",
    "surplus",
    "An unused footnote",
  ])
    expect(text).toContain(part);
  expect(await reply.getByRole("link").getAttribute("href")).toBe("mailto:ann@example.com");
});

test("GFM's tables, tasks, strikethrough and bare addresses are drawn", async () => {
  const reply = await show(
    "| a |\n|--:|\n| ~~b~~ |\n\n- [x] done\n- [ ] to do\n\nSee www.example.com or [this][1].\n\n[1]: https://example.org",
  );
  expect(await reply.locator("td[align=right] del").textContent()).toBe("b");
  expect(await reply.getByRole("checkbox", { checked: true }).count()).toBe(1);
  expect(await reply.getByRole("checkbox", { checked: false }).count()).toBe(1);
  const addresses = await reply.getByRole("link").evaluateAll((all) => all.map((link) => link.getAttribute("href")));
  expect(addresses).toEqual(["http://www.example.com", "https://example.org"]);
  expect(await reply.innerText()).not.toContain("[1]");
});

test("text that nests too deeply to draw is shown as it is", async () => {
  const text = `${">".repeat(8000)} deep`;
  const reply = await show(text);
  expect(await reply.innerText()).toBe(text);
});

test("far into one paragraph marks are plain text, and the next paragraph has them again", () => {
  const [long, next] = parse(`${"*a* ".repeat(3000)}\n*b*\n\n*c*`).blocks as Paragraph[];
  const marked = long!.children.filter(({ type }) => type === "emphasis").length;
  expect(marked).toBeGreaterThan(200);
  expect(long!.children.at(-1)).toMatchObject({ value: `${" *a*".repeat(3000 - marked)}\n*b*` });
  expect(next!.children).toMatchObject([{ type: "emphasis" }]);
});

test("CommonMark's examples are drawn as its specification says", async () => {
  // Raw HTML, links, images and unused definitions differ on purpose, and GFM makes links of bare addresses.
  const examples = EXAMPLES.filter(
    ({ markdown, html }) => !/<[a-z/!?]|\]:|https?:|@/i.test(markdown) && !/<a |<img /.test(html),
  );
  const gateway = await startGateway();
  await gateway.append(
    "s",
    ...startTurn("Go"),
    message(examples.map(({ markdown }) => ({ type: "text", text: markdown }))),
  );
  const page = await openSession(await newPage(), gateway.url);
  const drawn = await page.locator(".markdown").evaluateAll((all) => all.map((reply) => reply.innerHTML));

  const essence = (html: string): string =>
    html
      .replace(/<figure.*?<\/figcaption>|<\/figure>| class=".*?"| \/(?=>)/g, "")
      .replaceAll("&quot;", '"')
      .replaceAll("&nbsp;", "\u00a0")
      // A tight list has its paragraphs here, and the style sheet takes away their margins.
      .replace(/<li>.*<\/li>/s, (items) => items.replace(/\n*(<\/?p>\n*)+/g, "\n"))
      .replace(/\n*(<\/?(?:p|ul|ol|li|blockquote|pre|h\d|hr|br)\b[^>]*>|<\/code>)\n*/g, "$1");
  expect(examples.length).toBeGreaterThan(350);
  expect(drawn.map(essence)).toEqual(examples.map(({ html }) => essence(html)));
});

/** A tree as text, without the positions, which count from where each parse began. */
const shape = ({ blocks }: Document): string =>
  JSON.stringify(blocks, (name, value: unknown) => (name === "position" ? undefined : value));

test("at every character of a stream, the blocks are those of parsing the text afresh", () => {
  const more = [
    "1. a\n\n2. b\n\n3. c\n",
    "a\nb|c\n-|-\nd|e\n\nf\n",
    "a\r\n\r\nb\r\n\r\nc\r\n\r\nd",
    "a\n\n\uFEFF# b\n\nc\n\nd",
    "a[^1]\n\nb\n\nc\n\n[^1]: d",
  ];
  const texts = [
    ...EXAMPLES.map(({ markdown }) => markdown).filter((text) => text.includes("\n\n") && text.length < 25),
    ...more,
  ];
  for (const text of texts.map((text) => `a\n\n${text}\nz`)) {
    let streamed: Document | undefined;
    for (let length = 1; length <= text.length; length++) {
      streamed = parse(text.slice(0, length), streamed);
      expect(shape(streamed), streamed.text).toBe(shape(parse(streamed.text)));
    }
  }
});

test("a token at the end of a long reply leaves all but the last two blocks as they were", () => {
  const before = parse("# Part\n\nSome *text*.\n\n```py\nif a[0]: b\n```\n\n- c\n- d\n\n".repeat(50) + "The");
  const after = parse(`${before.text} end`, before);
  expect(after.blocks.filter((block) => !before.blocks.includes(block))).toHaveLength(2);
  expect(after.text.slice(after.settled.length)).toBe("- c\n- d\n\nThe end");
});
