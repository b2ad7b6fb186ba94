import type { NodeData } from "@foldgate/client";
import type { ReactNode } from "react";
import { facts, plural, words } from "../format.js";

export function Turn({ data }: { data: NodeData["turn"] }): ReactNode {
  const { reason, model, usage, ttftMs, tokensPerSecond } = data;
  return (
    <p className="turn-footer muted">
      {facts(
        reason === "completed" ? "Turn completed" : `Turn ended: ${words(reason)}`,
        model,
        usage && plural(usage.outputTokens, "token"),
        typeof ttftMs === "number" && `first in ${Math.round(ttftMs)} ms`,
        typeof tokensPerSecond === "number" && `${Math.round(tokensPerSecond)} tokens/s`,
      )}
    </p>
  );
}
