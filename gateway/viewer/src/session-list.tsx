import { type ReactNode, useEffect, useState } from "react";
import { fetchSessions, type Refusal, RequestError, sessionAddress } from "./gateway.js";

const SESSIONS_PER_LOAD = 50;
const PAGES_PER_LOAD = 20;

interface Listing {
  /** Absent until the first answer. */
  ids?: string[];
  next?: string;
  problem?: string;
  refusal?: Refusal;
}

export interface SessionListing extends Listing {
  loadMore: () => void;
  refresh: () => void;
}

/** A page is one bounded scan and may be empty, so a load reads several. */
async function extend({ ids = [], next }: Listing): Promise<Listing> {
  const found = new Set(ids);
  try {
    for (let pages = 0; pages < PAGES_PER_LOAD; pages++) {
      const page = await fetchSessions(next);
      page.sessions.forEach((id) => found.add(id));
      next = page.next;
      if (next === undefined || found.size >= ids.length + SESSIONS_PER_LOAD) break;
    }
    return { ids: [...found].sort(new Intl.Collator("en", { numeric: true }).compare), next };
  } catch (error) {
    const refused = error instanceof RequestError && (error.status === 401 || error.status === 403);
    return { ids, next, problem: (error as Error).message, refusal: refused ? error : undefined };
  }
}

export function useSessionList(): SessionListing {
  const [listing, setListing] = useState<Listing>({});
  useEffect(() => void extend({}).then(setListing), []);
  return {
    ...listing,
    loadMore: () => void extend(listing).then(setListing),
    refresh: () => void extend({}).then(setListing),
  };
}

export function SessionList({ list, currentId }: { list: SessionListing; currentId?: string }): ReactNode {
  const { ids, next, problem, refusal } = list;
  return (
    <nav className="session-list" aria-label="Sessions">
      <header className="panel-heading">
        <h2>Sessions</h2>
        <button className="text-button" onClick={list.refresh}>
          Refresh
        </button>
      </header>
      <ul>
        {ids?.map((id) => (
          <li key={id}>
            <a href={sessionAddress(id)} aria-current={id === currentId ? "page" : undefined}>
              {id}
            </a>
          </li>
        ))}
      </ul>
      {problem && <p className="muted">{refusal ? "Listing sessions needs a token." : problem}</p>}
      {!problem && ids?.length === 0 && next === undefined && (
        <p className="muted">None yet. A session appears with its first event.</p>
      )}
      {next !== undefined && <button onClick={list.loadMore}>More sessions</button>}
    </nav>
  );
}
