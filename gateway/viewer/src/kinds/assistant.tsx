import type { NodeData } from "@foldgate/client";
import { type ReactNode, useState } from "react";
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
        return <Reasoning key={index} text={block.text} thinking={thinking} />;
      })}
      {status === "interrupted" && <Status status={status} />}
    </div>
  );
}

/** It is often most of a session's text and seldom read, so it is parsed only once it has been unfolded. */
function Reasoning({ text, thinking }: { text: string; thinking: boolean }): ReactNode {
  const [wasOpened, setOpened] = useState(false);
  return (
    <Aside
      title={thinking ? "Thinking" : "Reasoning"}
      gist={thinking ? text.slice(-80) : text.slice(0, 160)}
      onToggle={() => setOpened(true)}
    >
      {wasOpened ? <Markdown text={text} /> : <p className="plain">{text}</p>}
    </Aside>
  );
}
