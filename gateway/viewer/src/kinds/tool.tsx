import type { NodeData } from "@foldgate/client";
import type { ReactNode } from "react";
import { Attachments } from "../parts/attachment.js";
import { Card } from "../parts/card.js";
import { Field } from "../parts/field.js";

export function Tool({ data }: { data: NodeData["tool"] }): ReactNode {
  const { name, title, status, result, error, subCalls } = data;
  const details = (
    <>
      <Field name="Arguments" value={data.arguments} />
      <Field name="Result" value={result?.text} />
      <Attachments attachments={result?.attachments} />
      <Field name="Error" value={error} />
      <Field name="Details" value={result?.meta} />
    </>
  );
  return (
    <Card
      icon="terminal"
      title={name || "Tool call"}
      gist={title ?? <code>{data.arguments.slice(0, 160)}</code>}
      status={status}
      folded={details}
    >
      {subCalls.length > 0 && subCalls.map((call, index) => <Tool key={index} data={call} />)}
    </Card>
  );
}
