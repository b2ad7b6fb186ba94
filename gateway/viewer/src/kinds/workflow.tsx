import type { NodeData } from "@foldgate/client";
import type { ReactNode } from "react";
import { Card } from "../parts/card.js";
import { ChildLink } from "../parts/link.js";
import { Status } from "../parts/status.js";

export function Workflow({ data }: { data: NodeData["workflow"] }): ReactNode {
  return (
    <Card icon="branch" title={data.name} subject="workflow" status={data.status}>
      <ul className="checklist">
        {data.members.map(({ label, status, sessionId }, index) => (
          <li key={index}>
            <span className="card-title">
              <span>{label}</span>
              <ChildLink sessionId={sessionId} />
            </span>
            <Status status={status} />
          </li>
        ))}
      </ul>
    </Card>
  );
}
