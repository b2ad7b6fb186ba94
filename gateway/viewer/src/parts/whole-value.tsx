import type { ViewNode } from "@foldgate/client";
import { createContext, type ReactNode, useCallback, useEffect, useMemo, useState } from "react";
import { usePlace } from "../address.js";
import { formatBytes } from "../format.js";
import { fetchWholeNode } from "../gateway.js";

/** A value that is still growing is fetched again, but no more often than this. */
const REFETCH_MS = 1000;

/** Fetches the value at a JSON Pointer of the node being drawn, if it was cut short. */
export const WholeValueContext = createContext<(pointer: string) => Promise<unknown> | undefined>(() => undefined);

interface Loading {
  /** The size and the preview of each cut value at the latest request. */
  cuts?: string;
  state: "unasked" | "fetching" | "resting" | "fetched" | "failed";
  whole?: ViewNode;
  problem?: string;
}

/** Draws a node, and offers to fetch the values that the gateway cut short. Once fetched, they are kept up to date. */
export function WholeValue({ node, children }: { node: ViewNode; children: (node: ViewNode) => ReactNode }): ReactNode {
  const sessionId = usePlace().sessionId!;
  const [loading, setLoading] = useState<Loading>({ state: "unasked" });
  const { state, whole, problem } = loading;
  const { key } = node;
  const truncated = useMemo(() => cutValues(node), [node]);
  const cuts = JSON.stringify([truncated, Object.keys(truncated).map((pointer) => valueAt(node, pointer))]);
  const bytes = Object.values(truncated).reduce((sum, size) => sum + size, 0);

  const load = useCallback(async () => {
    setLoading(({ whole }) => ({ state: "fetching", whole }));
    try {
      setLoading({ state: "resting", cuts, whole: await fetchWholeNode(sessionId, key) });
    } catch (error) {
      setLoading({ state: "failed", problem: (error as Error).message });
    }
  }, [sessionId, key, cuts]);

  useEffect(() => {
    if (state !== "resting") return;
    const timer = setTimeout(() => setLoading((loading) => ({ ...loading, state: "fetched" })), REFETCH_MS);
    return () => clearTimeout(timer);
  }, [state]);

  const isOutdated = state === "fetched" && bytes > 0 && loading.cuts !== cuts;
  useEffect(() => {
    if (isOutdated) queueMicrotask(() => void load());
  }, [isOutdated, load]);

  function fetchIfCut(pointer: string): Promise<unknown> | undefined {
    if (pointer in truncated) return fetchWholeNode(sessionId, key).then((whole) => valueAt(whole, pointer));
  }

  return (
    <WholeValueContext.Provider value={fetchIfCut}>
      {children(whole ? withWholeValues(node, whole) : node)}
      {bytes > 0 && !whole && (
        <p className="cut muted">
          {problem ?? "Cut short."}{" "}
          <button className="text-button" disabled={state === "fetching"} onClick={() => void load()}>
            Load all {formatBytes(bytes)}
          </button>
        </p>
      )}
    </WholeValueContext.Provider>
  );
}

type Parent = Record<string, unknown>;

/** The gateway cuts only fields of its own naming, so these pointers have no escapes. */
function valueAt(node: ViewNode, pointer: string): unknown {
  const names = pointer.split("/").slice(1);
  return names.reduce<unknown>((parent, name) => (parent as Parent | undefined)?.[name], node);
}

/** Leaves out the `url` of each attachment that has an `href`, since the file comes from there. */
function cutValues(node: ViewNode): Record<string, number> {
  const isFile = (pointer: string): boolean =>
    pointer.endsWith("/url") && !!valueAt(node, pointer.replace(/url$/, "href"));
  return Object.fromEntries(Object.entries(node.truncated ?? {}).filter(([pointer]) => !isFile(pointer)));
}

/** Takes only the cut values from `whole`, which may be older than `node` and would hide its other changes. */
function withWholeValues(node: ViewNode, whole: ViewNode): ViewNode {
  const merged = structuredClone(node);
  for (const pointer of Object.keys(cutValues(node))) {
    const [preview, value] = [valueAt(node, pointer), valueAt(whole, pointer)];
    const wasReplaced = typeof value === "string" && !value.startsWith(preview as string);
    if (value === undefined || wasReplaced) continue;
    const slash = pointer.lastIndexOf("/");
    (valueAt(merged, pointer.slice(0, slash)) as Parent)[pointer.slice(slash + 1)] = value;
  }
  return merged;
}
