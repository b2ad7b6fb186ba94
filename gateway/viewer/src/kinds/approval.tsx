import type { NodeData } from "@foldgate/client";
import type { ReactNode } from "react";
import { Card } from "../parts/card.js";
import { Field } from "../parts/field.js";

export function Approval({ data }: { data: NodeData["approval"] }): ReactNode {
  const { status, toolName, reason, responseSchema } = data;
  return (
    <Card
      icon="shield"
      title={status === "pending" ? "Approval needed" : "Approval"}
      gist={toolName}
      status={status}
      folded={responseSchema !== undefined && <Field name="Expected answer" value={responseSchema} />}
    >
      {reason && <p className="plain">{reason}</p>}
    </Card>
  );
}
