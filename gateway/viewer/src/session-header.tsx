import type { Connection, Session } from "@foldgate/client";
import { useNodeData, useSelector } from "@foldgate/client/react";
import { type ReactNode, useEffect } from "react";
import { facts } from "./format.js";

export function SessionTitle({ session, sessionId }: { session: Session; sessionId: string }): ReactNode {
  const { title: named, model, goal, planMode } = useNodeData(session, "session") ?? {};
  const title = named || sessionId;
  useEffect(() => {
    document.title = `${title} · Foldgate`;
  }, [title]);
  return (
    <div className="session-title">
      <h1>{title}</h1>
      <p className="muted">{facts(model, planMode && "plan mode", goal && `Goal: ${goal.objective}`)}</p>
    </div>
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
  const state = useSelector(session, ({ connection, log }) =>
    connection === "live" && log === "unreachable" ? log : connection,
  );
  return (
    <span className="connection" role="status" data-connection={state}>
      {state === "unreachable" ? "Log unreachable" : CONNECTION_LABELS[state]}
    </span>
  );
}
