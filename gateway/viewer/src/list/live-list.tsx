import type { NodeData } from "@foldgate/client";
import { useSelector } from "@foldgate/client/react";
import { type ReactNode, useEffect, useState } from "react";
import { formatAge, plural, words } from "../format.js";
import { MotionContext, StatusIcon } from "../parts/status.js";
import { troubleOf } from "../trouble.js";
import { Entry, type ListProps, matches } from "./entry.js";
import { type Lists, NEEDS_YOU, summaryOf } from "./use-listing.js";

const MOST_MATCHES = 200;
const CLOCK_TICK_MS = 20_000;

export function LiveList({ lists, filter, onChoose }: ListProps & { lists: Lists }): ReactNode {
  const [onlyNeedsYou, setOnlyNeedsYou] = useState(false);
  const isFiltered = filter.length > 0;
  const list = isFiltered ? lists.all : onlyNeedsYou ? lists.needsYou : lists.recent;
  const snapshot = useSelector(list, (snapshot) => snapshot);
  const count = useSelector(lists.needsYou, ({ nodes, hasEarlier }) => `${nodes.size || ""}${hasEarlier ? "+" : ""}`);
  const now = useClock();

  const { nodes, position, hasEarlier, incomplete } = snapshot;
  const trouble = troubleOf(snapshot);
  const found = [...nodes.values()]
    .filter((node) => !onlyNeedsYou || NEEDS_YOU.some((state) => state === summaryOf(node).state))
    .filter((node) => matches(filter, `${node.id} ${summaryOf(node).title ?? ""}`))
    .reverse();
  const shown = isFiltered ? found.slice(0, MOST_MATCHES) : found;

  return (
    <>
      <div className="choices">
        <button aria-pressed={!onlyNeedsYou} onClick={() => setOnlyNeedsYou(false)}>
          All
        </button>
        <button aria-pressed={onlyNeedsYou} onClick={() => setOnlyNeedsYou(true)}>
          Needs you {count && <span className="count">{count}</span>}
        </button>
      </div>
      {trouble && (
        <p className="banner" role="status">
          {trouble} {nodes.size > 0 && "This is the last known list."}
        </p>
      )}
      {incomplete && !trouble && <p className="muted">The index is catching up, so sessions may be missing.</p>}
      <div className="entries">
        <MotionContext.Provider value={!trouble}>
          <ul>
            {shown.map((node) => (
              <Entry key={node.key} id={node.id} onChoose={onChoose}>
                <Summary id={node.id} summary={summaryOf(node)} now={now} />
              </Entry>
            ))}
          </ul>
        </MotionContext.Provider>
        {position === undefined && !trouble && <p className="muted">Loading…</p>}
        {position !== undefined && !found.length && (
          <p className="muted">{isFiltered ? "None match." : onlyNeedsYou ? "Nothing needs you." : "None yet."}</p>
        )}
        {found.length > shown.length && <p className="muted">{found.length - shown.length} more match.</p>}
        {hasEarlier && isFiltered && (
          <p className="muted">Only the newest {plural(nodes.size, "session")} were searched.</p>
        )}
        {hasEarlier && !isFiltered && <button onClick={() => list.loadEarlier()}>More sessions</button>}
      </div>
    </>
  );
}

function Summary({ id, summary, now }: { id: string; summary: NodeData["summary"]; now: number }): ReactNode {
  const { title, stalled, pendingApprovals, updatedAt } = summary;
  const state = stalled ? "stalled" : summary.state;
  const updated = new Date(updatedAt);
  return (
    <>
      <span className="entry-title" title={title ? `${title}\n${id}` : id}>
        {title || id}
      </span>
      <span className="entry-facts">
        <StatusIcon status={state}>
          {pendingApprovals > 0 && state === "waiting" ? plural(pendingApprovals, "approval") : words(state)}
        </StatusIcon>
        <span className="gist">{title && id}</span>
        <time dateTime={updated.toJSON()} title={updated.toLocaleString()}>
          {formatAge(updatedAt, now)}
        </time>
      </span>
    </>
  );
}

function useClock(): number {
  const [now, setNow] = useState(Date.now);
  useEffect(() => {
    const timer = setInterval(() => setNow(Date.now()), CLOCK_TICK_MS);
    return () => clearInterval(timer);
  }, []);
  return now;
}
