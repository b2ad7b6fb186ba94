// The watches of one connection.
import type { ConnectionOptions, Failure, Frame } from "../api.js";
import { backoffMs, keepConnected, PING_TIMEOUT_MS } from "../connection.js";
import type { Attempt, Outcome } from "../stream.js";
import type { Query, Watch } from "../view.js";
import type { ReadMany } from "./request.js";

export interface Member {
  watch: Watch;
  /** What it follows, as a request names that. */
  subject: Query;
  /** Moves it to a stream of its own, since this connection won't have it. */
  goAlone: () => void;
}

export interface Group {
  members: ReadonlySet<Member>;
  /** Adds a member, or asks again for one that is here. */
  join: (member: Member) => void;
  leave: (member: Member) => void;
}

/** `onUnoffered` is called if the gateway, or a proxy before it, has no route for many watches. */
export function createGroup(options: ConnectionOptions, readMany: ReadMany, onUnoffered: () => void): Group {
  const members = new Set<Member>();
  const report: Watch["update"] = (changes) => members.forEach(({ watch }) => watch.update(changes));
  const link = keepConnected(options, read, report);
  /** Members whose watch the gateway could not serve, while it went on with the others. */
  const ended = new Set<Member>();
  let rounds = 0;
  let retryTimer: ReturnType<typeof setTimeout> | undefined;
  let isChanging = false;
  let heardAt = Date.now();

  /** The gateway takes no change to an open request, so all the changes of one moment share a new one. */
  function changed(): void {
    if (isChanging) return;
    isChanging = true;
    queueMicrotask(() => {
      isChanging = false;
      cancelRetry();
      // Each request waits afresh for a ping, so frequent changes could hide a dead network for ever.
      const isSilent = Date.now() - heardAt > (options.pingTimeoutMs ?? PING_TIMEOUT_MS);
      if (isSilent) report({ connection: "connecting", refusal: undefined });
      if (members.size) link.open();
      else link.close();
    });
  }

  function cancelRetry(): void {
    clearTimeout(retryTimer);
    retryTimer = undefined;
  }

  async function read(attempt: Attempt): Outcome {
    const asked = [...members];
    const open = new Set(asked);
    let serverDelayMs = 0;
    attempt.signal.addEventListener("abort", cancelRetry);

    function endWatch(member: Member, { reason, detail }: Failure): void {
      open.delete(member);
      // Its own route gives the status that goes with the refusal.
      if (reason === "forbidden" || reason === "invalid") return dismiss(member);
      // With its last watch the connection ends too, and for the same cause.
      if (!open.size) attempt.onFrame({ event: "end", data: JSON.stringify({ reason, detail }) });
      member.watch.update({ connection: "retrying", failure: { reason, detail } });
      ended.add(member);
      retryTimer ??= setTimeout(changed, Math.max(serverDelayMs, backoffMs(rounds++)));
    }

    function onFrame(frame: Frame, index?: number): void {
      heardAt = Date.now();
      if (index === undefined) {
        attempt.onFrame(frame);
        return asked.forEach((member) => deliver(member, frame));
      }
      const member = asked[index];
      if (!member || !deliver(member, frame)) return;
      if (frame.event === "end") return endWatch(member, JSON.parse(frame.data) as Failure);
      attempt.onFrame(frame);
      if (frame.id && ended.delete(member) && !ended.size) rounds = 0;
    }

    function onRetry(delayMs: number): void {
      attempt.onRetry((serverDelayMs = delayMs));
    }

    const queries = (): Query[] =>
      asked.map(({ subject, watch }) => ({ ...Object.fromEntries(watch.parameters()), ...subject }));
    const refusal = await readMany(options, queries, { ...attempt, onFrame, onRetry });
    const isAboutRoute = refusal && refusal.status < 500 && ![401, 408, 429].includes(refusal.status);
    if (isAboutRoute && !attempt.signal.aborted) {
      onUnoffered();
      members.forEach(dismiss);
    }
    return refusal;
  }

  /** Says whether the member took the frame. One that can't tries again alone, so that it disturbs no other. */
  function deliver(member: Member, frame: Frame): boolean {
    try {
      if (members.has(member)) member.watch.receive(frame);
    } catch {
      member.watch.update({ connection: "connecting" });
      dismiss(member);
    }
    return members.has(member);
  }

  function dismiss(member: Member): void {
    if (!members.delete(member)) return;
    ended.delete(member);
    if (!members.size) link.close();
    member.goAlone();
  }

  return {
    members,
    join(member) {
      members.add(member);
      changed();
    },
    leave(member) {
      ended.delete(member);
      if (members.delete(member)) changed();
    },
  };
}
