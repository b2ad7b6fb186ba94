import type { NodeData } from "@foldgate/client";
import type { ReactNode } from "react";
import { Card } from "../parts/card.js";
import { Field } from "../parts/field.js";

export function Custom({ data }: { data: NodeData["custom"] }): ReactNode {
  if (data.value === null) return <Card icon="box" title={data.name} />;
  return (
    <Card
      icon="box"
      title={data.name}
      gist={<code>{JSON.stringify(data.value)?.slice(0, 160)}</code>}
      folded={<Field name="Value" value={data.value} />}
    />
  );
}
