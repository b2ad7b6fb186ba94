// The routes other than the stream.
import type { Snapshot, ViewNode } from "@foldgate/client";
import { token } from "./access/token.js";

/** Relative, so that a proxy may serve the gateway under a path. */
export const GATEWAY = ".";

export type Refusal = NonNullable<Snapshot["refusal"]>;

export class RequestError extends Error implements Refusal {
  constructor(
    readonly status: number,
    readonly detail?: string,
  ) {
    super(detail ?? `The gateway answered ${status}.`);
  }
}

async function request(path: string, bearer: string | undefined): Promise<Response> {
  const response = await fetch(`${GATEWAY}/v1/sessions${path}`, {
    headers: bearer ? { authorization: `Bearer ${bearer}` } : {},
  }).catch((cause: unknown) => {
    throw new Error("The gateway can't be reached.", { cause });
  });
  if (response.ok) return response;
  const { detail } = (await response.json().catch(() => ({}))) as { detail?: string };
  throw new RequestError(response.status, detail);
}

async function get<T>(path: string): Promise<T> {
  return (await request(path, token.get())).json() as Promise<T>;
}

/** Throws unless the gateway takes this token, or with none, the cookie. */
export async function checkToken(bearer: string | undefined): Promise<void> {
  await request("", bearer).catch((error: unknown) => {
    // The gateway checks a token before it finds that it can't read the log.
    if (!(error instanceof RequestError && error.status === 503 && error.detail)) throw error;
  });
}

export interface SessionPage {
  sessions: string[];
  next?: string;
}

export function fetchSessions(page?: string): Promise<SessionPage> {
  return get(page === undefined ? "" : `?page=${encodeURIComponent(page)}`);
}

export function fetchWholeNode(sessionId: string, key: string): Promise<ViewNode> {
  return get(`/${encodeURIComponent(sessionId)}/nodes/${encodeURIComponent(key)}`);
}

/** Asks for each target in turn, since a token in an HttpOnly cookie can't be read. */
export async function readableTargets(sessionId: string, targets: readonly string[]): Promise<string[]> {
  const forbidden = await Promise.all(
    targets.map((target) =>
      get(`/${encodeURIComponent(sessionId)}/view?window=1&targets=${target}`).then(
        () => false,
        (error: unknown) => error instanceof RequestError && error.status === 403,
      ),
    ),
  );
  return targets.filter((_, index) => !forbidden[index]);
}
