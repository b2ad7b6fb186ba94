import type { Connection, Session } from "@foldgate/client";
import { useNodeData, useSelector } from "@foldgate/client/react";
import { type ReactNode, useEffect } from "react";
import { usePlace } from "../address.js";
import { facts } from "../format.js";
import { Icon } from "../parts/icon.js";
import { PlaceLink } from "../parts/link.js";

/** Two lines that are cut to fit, and unfold to their whole text. */
export function SessionTitle(props: { session: Session; sessionId: string; listedTitle?: string }): ReactNode {
  const { session, sessionId, listedTitle } = props;
  const { title: named, model, goal, planMode } = useNodeData(session, "session") ?? {};
  const title = named || listedTitle || sessionId;
  useEffect(() => {
    document.title = `${title} · Foldgate`;
  }, [title]);
  return (
    <details className="session-title">
      <summary>
        <h1>{title}</h1>
        <p className="muted">
          {facts(title !== sessionId && sessionId, model, planMode && "plan mode", goal && `Goal: ${goal.objective}`)}
        </p>
      </summary>
    </details>
  );
}

export function ParentLink(): ReactNode {
  const { parents = [] } = usePlace();
  const sessionId = parents.at(-1);
  return (
    sessionId && (
      <PlaceLink className="parent-link" place={{ sessionId, parents: parents.slice(0, -1) }}>
        <Icon name="back" />
        Back to {sessionId}
      </PlaceLink>
    )
  );
}

const CONNECTION_LABELS: Record<Connection, string> = {
  idle: "Connecting",
  connecting: "Connecting",
  live: "Live",
  retrying: "Reconnecting",
  refused: "Refused",
};

export function ConnectionStatus({ session }: { session: Session }): ReactNode {
  const state = useSelector(session, ({ connection, failure, log }) => {
    if (failure) return "retrying";
    return connection === "live" && log === "unreachable" ? log : connection;
  });
  return (
    <span className="connection" role="status" data-connection={state}>
      {state === "unreachable" ? "Log unreachable" : CONNECTION_LABELS[state]}
    </span>
  );
}
