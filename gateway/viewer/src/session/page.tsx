import type { Client, Frame, NodeData, Snapshot } from "@foldgate/client";
import { useSelector } from "@foldgate/client/react";
import { type ReactNode, useEffect, useMemo, useState } from "react";
import { Refused } from "../access/refused.js";
import { useRefusal } from "../access/use-refusal.js";
import { settingMs } from "../address.js";
import { readableTargets } from "../gateway.js";
import { MotionContext } from "../parts/status.js";
import { troubleOf } from "../trouble.js";
import { Chat } from "./chat.js";
import { Composer } from "./composer.js";
import { ConnectionStatus, ParentLink, SessionTitle } from "./header.js";

const TARGETS: readonly string[] = ["chat", "status", "analytics"];

interface Props {
  client: Client;
  sessionId: string;
  listedTitle?: string;
  onFrame: (frame: Frame) => void;
  /** The controls at either end of the header. */
  before: ReactNode;
  after: ReactNode;
}

export function SessionPage({ client, sessionId, listedTitle, onFrame, before, after }: Props): ReactNode {
  // What the token may read, once a refusal has shown that this is not everything.
  const [readable, setReadable] = useState<string[]>();
  const targets = readable?.length ? readable : TARGETS;
  const session = useMemo(
    () => client.session({ id: sessionId, targets, stallAfterMs: settingMs("stallAfter"), onFrame }),
    [client, sessionId, targets, onFrame],
  );

  const refusal = useRefusal(session);
  const narrowing = refusal?.status === 403 && !readable;
  useEffect(() => {
    if (narrowing) void readableTargets(sessionId, TARGETS).then(setReadable);
  }, [narrowing, sessionId]);

  function retry(): void {
    // A request that failed on the way counted its target as readable, so they are all asked for again.
    setReadable(undefined);
    session.reconnect();
  }

  const trouble = useSelector(session, troubleOf);
  const isBehind = trouble !== undefined || refusal !== undefined;
  const hasNodes = useSelector(session, ({ nodes }) => nodes.size > 0);
  const isMoving = useSelector(session, isAtWork) && !isBehind;

  return (
    <main className="session" data-moving={isMoving}>
      <header className="session-header">
        {before}
        <SessionTitle session={session} sessionId={sessionId} listedTitle={listedTitle} />
        <ConnectionStatus session={session} />
        {after}
      </header>
      <ParentLink />
      {trouble && (
        <p className="banner" role="status">
          {trouble} {hasNodes ? "This is the last known state." : "The viewer keeps trying."}
        </p>
      )}
      {refusal && !narrowing && <Refused refusal={refusal} retry={retry} />}
      {refusal?.status !== 403 && (
        <MotionContext.Provider value={isMoving}>
          {targets.includes("chat") ? (
            <Chat session={session} />
          ) : (
            <p className="empty">Your token doesn't cover this session's chat.</p>
          )}
          <Composer session={session} isBehind={isBehind} />
        </MotionContext.Provider>
      )}
    </main>
  );
}

/** A run that waits for one call's approval may be busy with another. With no `run` to go by, cards are believed. */
function isAtWork({ nodes, stalled }: Snapshot): boolean {
  const run = [...nodes.values()].find(({ kind }) => kind === "run")?.data as NodeData["run"] | undefined;
  return !stalled && run?.state !== "idle" && run?.state !== "failed";
}
