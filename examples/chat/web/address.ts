// The open conversation is named in the page's address, so it can be reloaded, or opened in another tab.
import { useSyncExternalStore } from "react";

/** A conversation exists once something is written to it, so a new one is only a new name. */
export function openNewConversation(): void {
  location.hash = crypto.randomUUID();
}

export function useConversationName(): string {
  return useSyncExternalStore(subscribe, () => location.hash.slice(1));
}

function subscribe(listener: () => void): () => void {
  addEventListener("hashchange", listener);
  return () => removeEventListener("hashchange", listener);
}

function nameIfUnnamed(): void {
  if (!location.hash) history.replaceState(null, "", `#${crypto.randomUUID()}`);
}

nameIfUnnamed();
addEventListener("hashchange", nameIfUnnamed);
