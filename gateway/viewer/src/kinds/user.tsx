import type { NodeData } from "@foldgate/client";
import type { ReactNode } from "react";
import { Attachments } from "../parts/attachment.js";

export function User({ data }: { data: NodeData["user"] }): ReactNode {
  return (
    <div className="bubble">
      {data.name && <small className="muted">{data.name}</small>}
      {data.steering && <small className="muted">Sent while the agent worked</small>}
      <p className="plain">{data.text}</p>
      <Attachments attachments={data.attachments} />
    </div>
  );
}
