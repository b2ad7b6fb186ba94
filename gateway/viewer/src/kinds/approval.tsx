import type { NodeData } from "@foldgate/client";
import type { ReactNode } from "react";
import { Card } from "../parts/card.js";
import { Field } from "../parts/field.js";

export function Approval({ data }: { data: NodeData["approval"] }): ReactNode {
  const { status, toolName, reason, responseSchema, details, expiresAt, options = [], by, answer } = data;
  return (
    <Card
      icon="shield"
      title={status === "pending" ? "Approval needed" : "Approval"}
      subject={toolName}
      status={status}
      folded={responseSchema !== undefined && <Field name="Expected answer" value={responseSchema} />}
    >
      {reason && <p className="plain">{reason}</p>}
      {details !== reason && <Field name="Details" value={details} />}
      {status === "pending" && options.length > 0 && (
        <p className="muted">Choices: {options.map(({ name, kind }) => name || kind).join(" · ")}</p>
      )}
      {status === "pending" && expiresAt && <p className="muted">Expires {expiresAt}</p>}
      {by && <p className="muted">Answered by {by}</p>}
      {answer && <p className="plain">“{answer}”</p>}
    </Card>
  );
}
