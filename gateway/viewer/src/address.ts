// What the page's address says. Moving between sessions changes it without loading the page again.
import { Store, useStore } from "./store.js";

export interface Place {
  /** Absent on the front page. */
  sessionId?: string;
  /** The sessions whose subagents led here, outermost first. A subagent's own log doesn't name them. */
  parents?: string[];
}

const search = new Store(location.search);
addEventListener("popstate", () => search.set(location.search));

export function usePlace(): Place {
  const parameters = new URLSearchParams(useStore(search));
  return { sessionId: parameters.get("session") || undefined, parents: parameters.getAll("parent") };
}

/** It keeps the settings that the present address has. */
export function addressOf({ sessionId, parents = [] }: Place): string {
  const parameters = new URLSearchParams(sessionId ? { session: sessionId } : {});
  for (const parent of parents) parameters.append("parent", parent);
  for (const [name, value] of new URLSearchParams(location.search)) {
    if (name === "stallAfter" || name === "pingTimeout") parameters.set(name, value);
  }
  return parameters.size ? `?${parameters}` : "./";
}

export function goTo(place: Place): void {
  const address = new URL(addressOf(place), location.href);
  if (address.href !== location.href) history.pushState(null, "", address);
  search.set(location.search);
}

/** A setting that the address gives in seconds, in milliseconds. */
export function settingMs(name: "stallAfter" | "pingTimeout"): number | undefined {
  const seconds = Number(new URLSearchParams(location.search).get(name));
  return seconds > 0 ? seconds * 1000 : undefined;
}

/** Takes a token out of the address, where it would be copied and bookmarked. */
export function takeTokenFromAddress(): string | undefined {
  const address = new URL(location.href);
  const token = new URLSearchParams(address.hash.slice(1)).get("token") ?? address.searchParams.get("token");
  if (token === null) return;
  address.hash = "";
  address.searchParams.delete("token");
  history.replaceState(null, "", address);
  return token;
}
