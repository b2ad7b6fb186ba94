import type { NodeData } from "@foldgate/client";
import type { ReactNode } from "react";
import { Aside } from "../parts/aside.js";

export function Context({ data }: { data: NodeData["context"] }): ReactNode {
  return (
    <Aside title="Context" gist={data.source}>
      <p className="plain">{data.text}</p>
    </Aside>
  );
}
