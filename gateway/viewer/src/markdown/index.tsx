import type { RootContent } from "mdast";
import { Component, memo, type ReactNode, useEffect, useState } from "react";
import { draw } from "./elements.js";
import { type Document, parse } from "./parse.js";

/** A parse that takes longer is followed by a rest, so that one huge block can't take over the page as it streams. */
const CHEAP_MS = 8;
const REST_PER_MS_OF_WORK = 4;

/** Draws CommonMark with GFM. Text that nests too deeply for that is shown as it is. */
export class Markdown extends Component<{ text: string }, { failed: boolean }> {
  override state = { failed: false };

  static getDerivedStateFromError(): { failed: boolean } {
    return { failed: true };
  }

  override render(): ReactNode {
    const { text } = this.props;
    return (
      <div className="markdown">{this.state.failed ? <p className="plain">{text}</p> : <Blocks text={text} />}</div>
    );
  }
}

function Blocks({ text }: { text: string }): ReactNode {
  const [{ document, restMs }, setParsed] = useState(() => timedParse(text));
  if (document.text !== text && !restMs) setParsed(timedParse(text, document));
  useEffect(() => {
    if (!restMs) return;
    const timer = setTimeout(() => setParsed({ document, restMs: 0 }), restMs);
    return () => clearTimeout(timer);
  }, [document, restMs]);
  return document.blocks.map((block, index) => <Block key={index} block={block} links={document.links} />);
}

function timedParse(text: string, earlier?: Document): { document: Document; restMs: number } {
  const start = performance.now();
  const document = parse(text, earlier);
  const tookMs = performance.now() - start;
  // A first parse says nothing about the next, which has only the last blocks to do.
  return { document, restMs: earlier && tookMs > CHEAP_MS ? tookMs * REST_PER_MS_OF_WORK : 0 };
}

const Block = memo(function Block({ block, links }: { block: RootContent; links: Document["links"] }): ReactNode {
  return draw(block, links);
});
