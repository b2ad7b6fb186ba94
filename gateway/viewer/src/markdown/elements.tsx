// A syntax tree to elements. No HTML is parsed, and what can't be drawn as its author meant shows as text.
import type { Definition, List, Nodes, Parent, Table } from "mdast";
import { createElement, Fragment, type ReactNode } from "react";
import { CopyButton } from "../parts/copy-button.js";
import { ExternalLink } from "../parts/link.js";
import type { Document } from "./parse.js";

type Links = Document["links"];

export function draw(node: Nodes, links: Links): ReactNode {
  const inside = (): ReactNode => drawChildren(node as Parent, links);
  switch (node.type) {
    case "text":
      return node.value;
    case "paragraph":
      return <p>{inside()}</p>;
    case "heading":
      return createElement(`h${node.depth}`, null, inside());
    case "emphasis":
      return <em>{inside()}</em>;
    case "strong":
      return <strong>{inside()}</strong>;
    case "delete":
      return <del>{inside()}</del>;
    case "blockquote":
      return <blockquote>{inside()}</blockquote>;
    case "break":
      return <br />;
    case "thematicBreak":
      return <hr />;
    case "inlineCode":
      return <code>{node.value.replace(/\r?\n/g, " ")}</code>;
    case "code":
      return (
        <figure className="code">
          <figcaption>
            <span>{[node.lang, node.meta].join(" ").trim()}</span>
            <CopyButton what="code" text={() => node.value} />
          </figcaption>
          <pre>
            <code>{node.value}</code>
          </pre>
        </figure>
      );
    case "html":
      return <span className="raw">{node.value}</span>;
    case "list":
      return drawList(node, links);
    case "table":
      return drawTable(node, links);
    case "link":
    case "linkReference": {
      const { url, title } = node.type === "link" ? node : links.get(node.identifier)!;
      const [first, second] = node.children;
      const isBare = !first || (!second && first.type === "text" && first.value === url);
      return (
        <ExternalLink href={url} title={title}>
          {isBare ? url : inside()}
        </ExternalLink>
      );
    }
    case "image":
    case "imageReference": {
      // Loading an image would tell its host who is reading, and can carry the conversation out in its address.
      const { url, title } = node.type === "image" ? node : links.get(node.identifier)!;
      return <ExternalLink href={url} title={title}>{`Image: ${node.alt || url}`}</ExternalLink>;
    }
    case "definition":
      return links.get(node.identifier) !== node && drawUnused(node);
    case "footnoteReference":
      return <sup>[{node.label}]</sup>;
    case "footnoteDefinition":
      return (
        <div className="footnote">
          <span>[{node.label}]</span>
          <div>{inside()}</div>
        </div>
      );
    default:
      return inside();
  }
}

function drawChildren({ children }: Parent, links: Links): ReactNode {
  return children.map((child, index) => <Fragment key={index}>{draw(child, links)}</Fragment>);
}

function drawList({ ordered, start, spread, children }: List, links: Links): ReactNode {
  const items = children.map((item, index) => (
    <li key={index} className={typeof item.checked === "boolean" ? "task" : undefined}>
      {typeof item.checked === "boolean" && <input type="checkbox" checked={item.checked} disabled />}
      {drawChildren(item, links)}
    </li>
  ));
  const className = spread || children.some((item) => item.spread) ? undefined : "tight";
  return createElement(ordered ? "ol" : "ul", { className, start: start === 1 ? null : start }, items);
}

/** GFM would drop the cells of a row that has more than the head. They are drawn. */
function drawTable({ align, children }: Table, links: Links): ReactNode {
  const [head, ...body] = children.map((row, index) => (
    <tr key={index}>
      {row.children.map((cell, column) =>
        createElement(index ? "td" : "th", { key: column, align: align?.[column] }, drawChildren(cell, links)),
      )}
    </tr>
  ));
  return (
    <table>
      <thead>{head}</thead>
      <tbody>{body}</tbody>
    </table>
  );
}

/** CommonMark hides a definition. One that no link uses is likely a list of sources, or just a line like "[Note]: Done". */
function drawUnused({ label, url, title }: Definition): ReactNode {
  return (
    <p className="definition">
      [{label}]: <ExternalLink href={url}>{url}</ExternalLink> {title}
    </p>
  );
}
