import type { NodeData } from "@foldgate/client";
import type { ReactNode } from "react";
import { facts, plural, words } from "../format.js";

export function Turn({ data }: { data: NodeData["turn"] }): ReactNode {
  const { reason, usage, ttftMs, tokensPerSecond } = data;
  return (
    <p className="turn-footer muted">
      {facts(
        `Turn ended: ${words(reason)}`,
        usage?.outputTokens !== undefined && plural(usage.outputTokens, "token"),
        ttftMs !== undefined && `first after ${Math.round(ttftMs)} ms`,
        tokensPerSecond !== undefined && `${Math.round(tokensPerSecond)} a second`,
      )}
    </p>
  );
}
