import type { NodeData } from "@foldgate/client";
import type { ReactNode } from "react";
import { Card } from "../parts/card.js";

export function Command({ data }: { data: NodeData["command"] }): ReactNode {
  return (
    <Card icon="slash" title={data.name} subject={data.args} status={data.status}>
      {data.text && <p className="plain">{data.text}</p>}
    </Card>
  );
}
