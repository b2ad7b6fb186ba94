// The ids of sessions, from a gateway that has no live list to give.
import { useEffect, useState } from "react";
import { fetchSessions, type Refusal, RequestError } from "../gateway.js";

const SESSIONS_PER_LOAD = 50;
const PAGES_PER_LOAD = 20;
const RETRY_MS = 2000;

interface Scan {
  /** Absent until the first answer. */
  found?: string[];
  next?: string;
  problem?: string;
  refusal?: Refusal;
}

export interface Ids extends Scan {
  isEmpty: boolean;
  loadMore: () => void;
  refresh: () => void;
}

/** A page is one bounded scan and may be empty, so a load reads several. */
async function extend({ found = [], next }: Scan): Promise<Scan> {
  const ids = new Set(found);
  for (let pages = 0; pages < PAGES_PER_LOAD; pages++) {
    const page = await fetchSessions(next);
    page.sessions.forEach((id) => ids.add(id));
    next = page.next;
    if (next === undefined || ids.size >= found.length + SESSIONS_PER_LOAD) break;
  }
  return { found: [...ids].sort(new Intl.Collator("en", { numeric: true }).compare), next };
}

/** A scan costs Redis, so one repeats by itself only after a failure, or while there is no session at all. */
export function useIds(isWanted: boolean): Ids {
  const [scan, setScan] = useState<Scan>({});
  /** The scan that the latest load goes on from. */
  const [from, setFrom] = useState<Scan>({});

  useEffect(() => {
    if (!isWanted) return;
    let isCurrent = true;
    let timer: ReturnType<typeof setTimeout> | undefined;
    async function load(): Promise<void> {
      const outcome = await extend(from).catch(failure);
      if (!isCurrent) return;
      setScan(({ found, next }) => ({ found, next, ...outcome }));
      if (outcome.problem || isEmpty(outcome)) timer = setTimeout(() => void load(), RETRY_MS);
    }
    void load();
    return () => {
      isCurrent = false;
      clearTimeout(timer);
    };
  }, [isWanted, from]);

  return { ...scan, isEmpty: isEmpty(scan), loadMore: () => setFrom(scan), refresh: () => setFrom({}) };
}

function isEmpty({ found, next }: Scan): boolean {
  return found?.length === 0 && next === undefined;
}

function failure(error: Error): Scan {
  const isRefusal = error instanceof RequestError && (error.status === 401 || error.status === 403);
  return isRefusal ? { refusal: error } : { problem: error.message };
}
