// Markdown to a syntax tree. While a reply streams, only its last blocks are parsed again.
import type { Definition, RootContent } from "mdast";
import { fromMarkdown } from "mdast-util-from-markdown";
import { gfmFromMarkdown } from "mdast-util-gfm";
import { gfm } from "micromark-extension-gfm";
import { visit } from "unist-util-visit";
import { markLimit } from "./mark-limit.js";

// With single tildes, "5~10 or 20~30" would lose both of them.
const OPTIONS = { extensions: [gfm({ singleTilde: false }), markLimit], mdastExtensions: [gfmFromMarkdown()] };

export interface Document {
  text: string;
  /** A block that was not parsed again is the same object as before. */
  blocks: RootContent[];
  /** The definitions that some link refers to, by their identifier. */
  links: ReadonlyMap<string, Definition>;
  /** The first blocks, which no further text can change, and the length of their text. */
  settled: { blocks: number; length: number };
}

const NO_LINKS: Document["links"] = new Map();
const UNSETTLED: Document["settled"] = { blocks: 0, length: 0 };

/** Parses `text`, and keeps what it can of an `earlier` state of it. */
export function parse(text: string, earlier?: Document): Document {
  const kept = earlier && text.startsWith(earlier.text) ? earlier.settled : UNSETTLED;
  const rest = text.slice(kept.length);
  const tree = fromMarkdown(rest, OPTIONS);

  const definitions = new Map<string, Definition>();
  const referred = new Set<string>();
  let defines = false;
  visit(tree, (node) => {
    defines ||= node.type === "definition" || node.type === "footnoteDefinition";
    if (node.type === "definition" && !definitions.has(node.identifier)) definitions.set(node.identifier, node);
    if (node.type === "linkReference" || node.type === "imageReference") referred.add(node.identifier);
  });
  if (defines) {
    // A definition such as `[1]: https://…` gives meaning to `[1]` in any block, so nothing is settled.
    if (kept.length) return parse(text);
    const links = new Map([...definitions].filter(([identifier]) => referred.has(identifier)));
    return { text, blocks: tree.children, links, settled: UNSETTLED };
  }

  const more = settledOf(tree.children, rest);
  return {
    text,
    blocks: [...(earlier?.blocks.slice(0, kept.blocks) ?? []), ...tree.children],
    links: NO_LINKS,
    settled: { blocks: kept.blocks + more.blocks, length: kept.length + more.length },
  };
}

/**
 * The last block may yet join the one before it, as "2" does when it becomes the "2." of a list.
 * So the text is cut ahead of both, and only at a blank line, across which no context carries.
 */
function settledOf(blocks: RootContent[], text: string): Document["settled"] {
  for (let index = blocks.length - 2; index > 0; index--) {
    const length = blocks[index]!.position!.start.offset!;
    if (/\n\r?\n\S$/.test(text.slice(Math.max(0, length - 3), length + 1))) return { blocks: index, length };
  }
  return UNSETTLED;
}
