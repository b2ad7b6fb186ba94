import { useMemo, useSyncExternalStore } from "react";
import type { LiveSession, Session, Snapshot } from "./api.js";
import type { Node as ViewNode, NodeData } from "./schema.js";

/**
 * One value from the session. The component renders again only when that value changes,
 * so `select` must return a primitive or a part of the snapshot, not a new object.
 */
export function useSelector<T>(session: Session, select: (snapshot: Snapshot) => T): T {
  const { getServerSnapshot = session.getSnapshot } = session as Partial<LiveSession>;
  return useSyncExternalStore(
    session.subscribe,
    () => select(session.getSnapshot()),
    () => select(getServerSnapshot()),
  );
}

/** The node with this key, while the session holds it. */
export function useNode(session: Session, key: string): ViewNode | undefined {
  return useSelector(session, ({ nodes }) => nodes.get(key));
}

/** The keys of a target's visible nodes, in order. The array changes only when nodes come, go or move. */
export function useNodeKeys(session: Session, target: string = "chat"): readonly string[] {
  // Keys are URL-safe, so a space can join them into a string, which compares by value.
  const joined = useSelector(session, ({ nodes }) =>
    [...nodes.values()]
      .filter((node) => node.target === target && node.visibility !== "hidden")
      .map(({ key }) => key)
      .join(" "),
  );
  return useMemo(() => (joined ? joined.split(" ") : []), [joined]);
}

/** The data of a kind that a session has one node of, such as `run`, `composer`, `session` or `usage`. */
export function useNodeData<Kind extends keyof NodeData>(session: Session, kind: Kind): NodeData[Kind] | undefined {
  return useSelector(
    session,
    ({ nodes }) => [...nodes.values()].find((node) => node.kind === kind)?.data as NodeData[Kind],
  );
}
