import type { NodeData } from "@foldgate/client";
import type { ReactNode } from "react";
import { Attachments } from "../parts/attachment.js";
import { Card } from "../parts/card.js";
import { Field } from "../parts/field.js";

/** `at` is the JSON Pointer of this call in its node, since calls nest. */
export function Tool({ data, at = "/data" }: { data: NodeData["tool"]; at?: string }): ReactNode {
  const { name, title, status, result, error, subCalls } = data;
  const details = (
    <>
      <Field name="Arguments" value={data.arguments} at={`${at}/arguments`} byName />
      <Field name="Result" value={result?.text} at={`${at}/result/text`} />
      <Attachments attachments={result?.attachments} />
      <Field name="Error" value={error} at={`${at}/error`} />
      <Field name="Details" value={result?.meta} at={`${at}/result/meta`} />
    </>
  );
  return (
    <Card
      icon="terminal"
      title={name || "Tool call"}
      subject={title}
      gist={!title && <code>{data.arguments.slice(0, 160)}</code>}
      status={status}
      folded={details}
    >
      {subCalls.length > 0 &&
        subCalls.map((call, index) => <Tool key={index} data={call} at={`${at}/subCalls/${index}`} />)}
    </Card>
  );
}
