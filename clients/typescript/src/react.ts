import { useEffect, useMemo, useState, useSyncExternalStore } from "react";
import type { Client, ListOptions, LiveSession, Session, Snapshot } from "./api.js";
import type { Node as ViewNode, NodeData } from "./schema.js";

const TYPING_PAUSE_MS = 200;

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

/**
 * A list whose options may change with each render. A new `q` is asked for once typing pauses, and the last list stays
 * until the answer comes. Any other change gives a new list at once. `initial` is only for the first.
 */
export function useList(client: Client, options: Omit<ListOptions, "onFrame"> = {}): LiveSession {
  const { prefix, state, label, window, q = "" } = options;
  // As a string, they compare by value.
  const others = JSON.stringify({ prefix, state, label, window });
  const [held, show] = useState(() => ({ client, others, q, list: client.list(options) }));
  const isCurrent = held.client === client && held.others === others;
  const shown = isCurrent ? held : { client, others, q, list: listOf(client, others, q) };
  if (!isCurrent) show(shown);

  useEffect(() => {
    if (held.q === q) return;
    let unsubscribe: (() => void) | undefined;
    // Each change to a shared connection is a new request, for all of its views.
    const timer = setTimeout(() => {
      const next = { ...held, q, list: listOf(held.client, held.others, q) };
      unsubscribe = next.list.subscribe(() => next.list.getSnapshot().connection !== "connecting" && show(next));
    }, TYPING_PAUSE_MS);
    return () => {
      clearTimeout(timer);
      unsubscribe?.();
    };
  }, [held, q]);
  return shown.list;
}

function listOf(client: Client, others: string, q: string): LiveSession {
  return client.list({ ...(JSON.parse(others) as ListOptions), q });
}
