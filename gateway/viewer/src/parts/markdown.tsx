import { compiler, type MarkdownToJSX } from "markdown-to-jsx/react";
import { type AllHTMLAttributes, type ComponentType, createElement, type Key, memo, type ReactNode } from "react";
import { ExternalLink } from "./link.js";

type Attributes = AllHTMLAttributes<HTMLElement> & { key?: Key };

/** Passes on only the attributes named here, since Markdown extensions let the text set others. */
function createSafeElement(tag: string | ComponentType, attributes: object, ...children: ReactNode[]): ReactNode {
  const { key, href, src, alt, checked, start, style } = attributes as Attributes;
  switch (tag) {
    case "a":
      return createElement(ExternalLink, { key, href }, ...children);
    case "img":
      // Loading an image would tell its host who is reading, and can carry the conversation out in its address.
      return createElement(ExternalLink, { key, href: src }, `Image: ${alt || src}`);
    case "input":
      return <input key={key} type="checkbox" checked={checked} disabled />;
    case "ol":
      return createElement(tag, { key, start }, ...children);
    case "th":
    case "td":
      return createElement(tag, { key, align: style?.textAlign }, ...children);
    default:
      return createElement(tag, { key }, ...children);
  }
}

const OPTIONS: MarkdownToJSX.Options = {
  createElement: createSafeElement,
  disableParsingRawHTML: true,
  disableFrontmatter: true,
  forceBlock: true,
  wrapper: null,
};

/** Builds elements straight from the Markdown's syntax, so no HTML is ever parsed. */
export const Markdown = memo(function Markdown({ text }: { text: string }): ReactNode {
  return <div className="markdown">{compiler(text, OPTIONS)}</div>;
});
