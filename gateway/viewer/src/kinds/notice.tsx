import type { NodeData } from "@foldgate/client";
import type { ReactNode } from "react";
import { Icon } from "../parts/icon.js";

export function Notice({ data }: { data: NodeData["notice"] }): ReactNode {
  return (
    <p className="remark notice" data-code={data.code}>
      <Icon name="alert" />
      <span className="plain">{data.errorCode ? `${data.text} (${data.errorCode})` : data.text}</span>
    </p>
  );
}
