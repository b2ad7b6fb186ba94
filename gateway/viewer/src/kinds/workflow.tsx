import type { NodeData } from "@foldgate/client";
import type { ReactNode } from "react";
import { Card } from "../parts/card.js";
import { SessionLink } from "../parts/link.js";
import { Status } from "../parts/status.js";

export function Workflow({ data }: { data: NodeData["workflow"] }): ReactNode {
  return (
    <Card icon="branch" title={data.name} gist="workflow" status={data.status}>
      <ul className="checklist">
        {data.members.map(({ label, status, sessionId }, index) => (
          <li key={index}>
            {label}
            <span className="gist">
              <SessionLink sessionId={sessionId} />
            </span>
            <Status status={status} />
          </li>
        ))}
      </ul>
    </Card>
  );
}
