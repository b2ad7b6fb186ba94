import { compiler, type MarkdownToJSX } from "markdown-to-jsx/react";
import { memo, type ReactNode } from "react";
import { ExternalLink } from "./link.js";

/** Loading an image would tell its host who is reading, and can carry the conversation out in its address. */
function ImageAsLink({ src, alt }: { src?: string; alt?: string }): ReactNode {
  return <ExternalLink href={src}>Image: {alt || src}</ExternalLink>;
}

const OPTIONS: MarkdownToJSX.Options = {
  disableParsingRawHTML: true,
  disableFrontmatter: true,
  forceBlock: true,
  wrapper: null,
  // An id from a log could shadow one of the page's own.
  slugify: () => "",
  overrides: { a: ExternalLink, img: ImageAsLink },
};

/** Builds elements straight from the Markdown's syntax, so no HTML is ever parsed. */
export const Markdown = memo(function Markdown({ text }: { text: string }): ReactNode {
  return <div className="markdown">{compiler(text, OPTIONS)}</div>;
});
