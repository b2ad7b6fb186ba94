import type { NodeData } from "@foldgate/client";
import type { ReactNode } from "react";
import { Aside } from "../parts/aside.js";
import { Markdown } from "../markdown/index.js";

export function Compaction({ data }: { data: NodeData["compaction"] }): ReactNode {
  return (
    <Aside title="History compacted" gist="The model now sees a summary of the rows above">
      <Markdown text={data.summary} />
    </Aside>
  );
}
