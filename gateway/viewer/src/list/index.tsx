import { type ReactNode, useState } from "react";
import { IdList } from "./id-list.js";
import { LiveList } from "./live-list.js";
import type { Listing } from "./use-listing.js";

export function SessionList({ listing, onChoose }: { listing: Listing; onChoose: () => void }): ReactNode {
  const { lists, fallback, refusal } = listing;
  const [typed, setTyped] = useState("");
  const filter = typed.toLowerCase().split(/\s+/).filter(Boolean);
  return (
    <nav className="session-list" aria-label="Sessions">
      {refusal ? (
        <p className="muted">Listing sessions needs a valid token.</p>
      ) : (
        <>
          <input
            type="search"
            aria-label="Filter sessions"
            placeholder={fallback ? "Filter by id" : "Filter by title or id"}
            value={typed}
            onChange={(event) => setTyped(event.currentTarget.value)}
          />
          {fallback ? (
            <IdList {...fallback} onRefresh={listing.retry} filter={filter} onChoose={onChoose} />
          ) : (
            <LiveList lists={lists} filter={filter} onChoose={onChoose} />
          )}
        </>
      )}
    </nav>
  );
}
