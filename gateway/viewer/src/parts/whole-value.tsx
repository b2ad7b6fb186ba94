import type { ViewNode } from "@foldgate/client";
import { createContext, type ReactNode, useContext, useState } from "react";
import { formatBytes } from "../format.js";
import { fetchWholeNode } from "../gateway.js";

export const SessionIdContext = createContext("");

/** Draws a node, and offers to fetch the values that the gateway cut short. */
export function WholeValue({ node, children }: { node: ViewNode; children: (node: ViewNode) => ReactNode }): ReactNode {
  const sessionId = useContext(SessionIdContext);
  const [fetched, setFetched] = useState<{ from: ViewNode; whole?: ViewNode; problem?: string }>();
  // A copy fetched for an earlier state of the node would hide its changes.
  const { whole, problem } = fetched?.from === node ? fetched : {};
  const bytes = Object.values(node.truncated ?? {}).reduce((sum, size) => sum + size, 0);

  function fetchWhole(): void {
    fetchWholeNode(sessionId, node.key).then(
      (whole) => setFetched({ from: node, whole }),
      (error: Error) => setFetched({ from: node, problem: error.message }),
    );
  }

  return (
    <>
      {children(whole ?? node)}
      {bytes > 0 && !whole && (
        <p className="cut muted">
          {problem ?? "Cut short."}{" "}
          <button className="text-button" onClick={fetchWhole}>
            Load all {formatBytes(bytes)}
          </button>
        </p>
      )}
    </>
  );
}
