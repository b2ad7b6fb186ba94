import type { NodeData } from "@foldgate/client";
import type { ReactNode } from "react";
import { Aside } from "../parts/aside.js";
import { AttachmentView } from "../parts/attachment.js";
import { Markdown } from "../markdown/index.js";
import { Status } from "../parts/status.js";

export function Assistant({ data }: { data: NodeData["assistant"] }): ReactNode {
  const { status, blocks, name } = data;
  return (
    <div className="assistant" data-status={status} aria-busy={status === "streaming"}>
      {name && <small className="muted">{name}</small>}
      {blocks.map((block, index) => {
        if (!("text" in block)) return <AttachmentView key={index} attachment={block} />;
        if (block.type !== "reasoning") return <Markdown key={index} text={block.text} />;
        const thinking = status === "streaming" && index === blocks.length - 1;
        return (
          <Aside
            key={index}
            title={thinking ? "Thinking" : "Reasoning"}
            gist={thinking ? block.text.slice(-80) : block.text.slice(0, 160)}
          >
            <Markdown text={block.text} />
          </Aside>
        );
      })}
      {status === "interrupted" && <Status status={status} />}
    </div>
  );
}
