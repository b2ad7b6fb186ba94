// Tabs share a connection only while they have the same token, so when it expires just one of them may refresh it.
import type { ConnectionOptions } from "../api.js";
import type { ReadMany } from "./request.js";

/** A tab that is frozen in the middle of a refresh holds up the others for no longer than this. */
const PATIENCE_MS = 5000;

/** Gives a `token` that takes up another tab's new token, and the `read` to use with it. */
export function refreshInTurn(
  token: ConnectionOptions["token"],
  read: ReadMany,
): { token: typeof token; read: ReadMany } {
  let last: string | undefined;
  let isFromOtherTab = false;

  async function refresh(): Promise<string | undefined> {
    const kept = await token!(false);
    isFromOtherTab = kept !== last;
    return isFromOtherTab ? kept : token!(true);
  }

  async function refreshUnderLock(): Promise<string | undefined> {
    let refreshing: ReturnType<typeof refresh> | undefined;
    await globalThis.navigator?.locks
      ?.request("foldgate:token", { signal: AbortSignal.timeout(PATIENCE_MS) }, () => (refreshing = refresh()))
      .catch(() => {});
    return refreshing ?? refresh();
  }

  return {
    token:
      token &&
      (async (isStale) => {
        isFromOtherTab = false;
        return (last = await (isStale ? refreshUnderLock() : token(false)));
      }),
    async read(options, queries, attempt) {
      const refusal = await read(options, queries, attempt);
      // That token may have expired too, as after a sleep. It is no refusal until this tab has refreshed for itself.
      if (refusal?.status === 401 && isFromOtherTab) throw new Error(refusal.detail);
      return refusal;
    },
  };
}
