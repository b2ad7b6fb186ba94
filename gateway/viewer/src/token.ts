// The token is kept for this tab only. Without one, the browser still sends the `foldgate_token` cookie.
const STORAGE_KEY = "foldgate-token";

export function currentToken(): string | undefined {
  return sessionStorage.getItem(STORAGE_KEY) ?? undefined;
}

export function storeToken(token: string): void {
  // A JWT is unchanged by this. Anything else must still fit in a header, to be refused by name.
  sessionStorage.setItem(STORAGE_KEY, encodeURIComponent(token));
}

/** Moves a token out of the address, where it would be copied and bookmarked. Says whether there was one. */
export function adoptTokenFromAddress(): boolean {
  const address = new URL(location.href);
  const token = new URLSearchParams(address.hash.slice(1)).get("token") ?? address.searchParams.get("token");
  if (token === null) return false;
  storeToken(token);
  address.hash = "";
  address.searchParams.delete("token");
  history.replaceState(null, "", address);
  return true;
}
