import type { NodeData } from "@foldgate/client";
import type { ReactNode } from "react";
import { words } from "../format.js";
import { Card } from "../parts/card.js";
import { Icon } from "../parts/icon.js";
import { StatusIcon } from "../parts/status.js";

export function Plan({ data }: { data: NodeData["plan"] }): ReactNode {
  const done = data.items.filter(({ status }) => status === "completed").length;
  return (
    <Card icon="list" title="Plan" subject={`${done} of ${data.items.length} done`}>
      <ol className="checklist">
        {data.items.map(({ text, status }, index) => (
          <li key={index} data-status={status}>
            <span role="img" aria-label={words(status)}>
              {status === "pending" ? <Icon name="circle" /> : <StatusIcon status={status} />}
            </span>
            {text}
          </li>
        ))}
      </ol>
    </Card>
  );
}
