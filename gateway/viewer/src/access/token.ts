// The token is kept for this tab only. Without one, the browser still sends the `foldgate_token` cookie.
import { Store } from "../store.js";

const STORAGE_KEY = "foldgate-token";

export const token = new Store<string | undefined>(undefined);

/** Another page of this tab may have changed it, while this one was in the back/forward cache. */
export function recallToken(): void {
  token.set(sessionStorage.getItem(STORAGE_KEY) ?? undefined);
}

export function keepToken(value: string): void {
  sessionStorage.setItem(STORAGE_KEY, value);
  token.set(value);
}

export function forgetToken(): void {
  sessionStorage.removeItem(STORAGE_KEY);
  token.set(undefined);
}
