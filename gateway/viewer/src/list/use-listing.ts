// Where the list's rows come from: the gateway's index, or failing that, a scan for ids.
import type { Client, LiveSession, NodeData, ViewNode } from "@foldgate/client";
import { useSelector } from "@foldgate/client/react";
import { useState } from "react";
import { useRefusal } from "../access/use-refusal.js";
import type { Refusal } from "../gateway.js";
import { type Ids, useIds } from "./use-ids.js";

export const NEEDS_YOU = ["waiting", "failed"] as const;

export const summaryOf = ({ data }: ViewNode): NodeData["summary"] => data as NodeData["summary"];

/** Each is connected only while something shows it. */
export interface Lists {
  recent: LiveSession;
  needsYou: LiveSession;
  /** For the filter, which must also find what is too old to be in `recent`. */
  all: LiveSession;
}

export interface Listing {
  lists: Lists;
  /** Present where there is no live list, with the gateway's reason for that. */
  fallback?: { ids: Ids; reason: Refusal };
  /** Why there is no list of either kind. */
  refusal?: Refusal;
  /** Whether it is known that there is no session. */
  isEmpty: boolean;
  retry: () => void;
}

export function useListing(client: Client): Listing {
  const [lists] = useState<Lists>(() => ({
    recent: client.list(),
    needsYou: client.list({ state: NEEDS_YOU }),
    all: client.list({ window: "all" }),
  }));
  const refusal = useRefusal(lists.recent);
  const hasNoRows = useSelector(
    lists.recent,
    ({ nodes, position, incomplete }) => position !== undefined && !nodes.size && !incomplete,
  );
  const reason = refusal?.status === 401 ? undefined : refusal;
  const ids = useIds(reason !== undefined);
  function retry(): void {
    lists.recent.reconnect();
    ids.refresh();
  }
  if (!reason) return { lists, refusal, isEmpty: hasNoRows, retry };
  return { lists, fallback: { ids, reason }, refusal: ids.refusal, isEmpty: ids.isEmpty, retry };
}

/** What the list calls a session: its title, or the start of its first prompt. */
export function useListedTitle({ lists }: Listing, sessionId?: string): string | undefined {
  return useSelector(lists.recent, ({ nodes }) => {
    const node = [...nodes.values()].find(({ id }) => id === sessionId);
    return (node && summaryOf(node).title) ?? undefined;
  });
}
