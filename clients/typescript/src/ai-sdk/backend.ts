// Requests to the app's own backend.

type Resolvable<T> = T | (() => T | PromiseLike<T>);

/** How to reach the backend. The names are those of the SDK's `DefaultChatTransport`. */
export interface BackendOptions {
  /** Where prompts and answers are posted. Default: `/api/chat`. */
  api?: string;
  /** Where a stop is posted. Default: `api` with `/stop` after its path. */
  stopApi?: string;
  /** Where a switch to another version is posted. Default: `api` with `/switch` after its path. */
  switchApi?: string;
  headers?: Resolvable<Record<string, string> | Headers>;
  /** More fields for the body of each request. */
  body?: Resolvable<object>;
  credentials?: RequestCredentials;
  fetch?: (url: string, init: RequestInit) => Promise<Response>;
}

/** More headers and fields, for one request. */
export interface RequestOptions {
  headers?: Record<string, string> | Headers;
  body?: object;
}

/** Resolves once the backend has accepted the request, and rejects with its reason if it doesn't. */
export async function post(
  action: "send" | "stop" | "switch",
  fields: object,
  backend: BackendOptions,
  extra: RequestOptions = {},
): Promise<void> {
  const { api = "/api/chat", credentials, fetch: send = fetch } = backend;
  const url = action === "send" ? api : (backend[`${action}Api`] ?? api.replace(/\/?(?=\?|$)/, `/${action}`));
  const headers = new Headers({ "content-type": "application/json" });
  for (const more of [await resolve(backend.headers), extra.headers]) {
    new Headers(more).forEach((value, name) => headers.set(name, value));
  }
  const body = JSON.stringify({ ...(await resolve(backend.body)), ...extra.body, ...fields });
  const response = await send(url, { method: "POST", headers, body, credentials });
  if (!response.ok) throw new Error((await response.text()) || `The backend answered ${response.status}.`);
  // The answer comes through the log. A backend that streams it here too might stop its run if this were cancelled.
  response.text().catch(() => {});
}

async function resolve<T extends object>(value?: Resolvable<T>): Promise<T | undefined> {
  return typeof value === "function" ? value() : value;
}
