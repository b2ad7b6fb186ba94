import type { NodeData } from "@foldgate/client";
import type { ReactNode } from "react";
import { Card } from "../parts/card.js";
import { ChildLink } from "../parts/link.js";

export function Subagent({ data }: { data: NodeData["subagent"] }): ReactNode {
  return (
    <Card
      icon="agent"
      title={data.name || "Subagent"}
      subject={data.sessionId ? <ChildLink sessionId={data.sessionId} /> : "subagent"}
      status={data.status}
    >
      {data.error && <p className="plain">{data.error}</p>}
    </Card>
  );
}
