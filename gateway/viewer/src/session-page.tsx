import { createSession } from "@foldgate/client";
import { useSelector } from "@foldgate/client/react";
import { type ReactNode, useEffect, useMemo, useState } from "react";
import { Chat } from "./chat.js";
import { Composer } from "./composer.js";
import { GATEWAY, readableTargets } from "./gateway.js";
import { SessionIdContext } from "./parts/whole-value.js";
import { Refused } from "./refused.js";
import { ConnectionStatus, SessionTitle } from "./session-header.js";
import { currentToken } from "./token.js";
import type { WireLog } from "./wire-log.js";

const TARGETS: readonly string[] = ["chat", "status", "analytics"];

interface Props {
  sessionId: string;
  wire: WireLog;
  /** The controls at either end of the header. */
  before: ReactNode;
  after: ReactNode;
}

export function SessionPage({ sessionId, wire, before, after }: Props): ReactNode {
  // What the token may read, once a refusal has shown that this is not everything.
  const [readable, setReadable] = useState<string[]>();
  const targets = readable?.length ? readable : TARGETS;
  const session = useMemo(
    () =>
      createSession({
        id: sessionId,
        gateway: GATEWAY,
        targets,
        token: currentToken,
        stallAfterMs: secondsInAddress("stallAfter"),
        pingTimeoutMs: secondsInAddress("pingTimeout"),
        fetch: wire.fetch,
        onFrame: wire.record,
      }),
    [sessionId, targets, wire],
  );

  const refusal = useSelector(session, (snapshot) => snapshot.refusal);
  const narrowing = refusal?.status === 403 && !readable;
  useEffect(() => {
    if (narrowing) void readableTargets(sessionId, TARGETS).then(setReadable);
  }, [narrowing, sessionId]);

  return (
    <main className="session">
      <header className="session-header">
        {before}
        <SessionTitle session={session} sessionId={sessionId} />
        <ConnectionStatus session={session} />
        {after}
      </header>
      {refusal && !narrowing && <Refused refusal={refusal} />}
      <SessionIdContext.Provider value={sessionId}>
        {targets.includes("chat") ? (
          <Chat session={session} />
        ) : (
          <p className="empty">Your token doesn't cover this session's chat.</p>
        )}
      </SessionIdContext.Provider>
      <Composer session={session} />
    </main>
  );
}

/** A setting that the address gives in seconds, in milliseconds. */
function secondsInAddress(name: string): number | undefined {
  const seconds = Number(new URLSearchParams(location.search).get(name));
  return seconds > 0 ? seconds * 1000 : undefined;
}
