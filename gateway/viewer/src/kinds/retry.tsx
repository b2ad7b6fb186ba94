import type { NodeData } from "@foldgate/client";
import type { ReactNode } from "react";
import { facts, words } from "../format.js";
import { Icon } from "../parts/icon.js";

export function Retry({ data }: { data: NodeData["retry"] }): ReactNode {
  return (
    <p className="remark muted">
      <Icon name="retry" />
      <span className="plain">{facts(`Retry ${data.attempt} ${words(data.status)}`, data.message)}</span>
    </p>
  );
}
