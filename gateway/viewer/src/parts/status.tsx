import type { ReactNode } from "react";
import { words } from "../format.js";
import { Icon, type IconName } from "./icon.js";

const LOOKS: [tone: string, icon: IconName, statuses: string[]][] = [
  ["active", "spinner", ["preparing", "running", "in-progress"]],
  ["good", "check", ["completed", "approved", "resolved"]],
  ["warning", "clock", ["pending", "awaiting-approval", "waiting", "suspended", "scheduled"]],
  ["warning", "alert", ["stalled"]],
  ["bad", "cross", ["failed", "denied"]],
  ["neutral", "circle", ["idle"]],
];

/** A status that isn't listed, such as one from a newer gateway, looks neutral. */
export function StatusIcon({ status, children }: { status: string; children?: ReactNode }): ReactNode {
  const [tone, icon] = LOOKS.find(([, , statuses]) => statuses.includes(status)) ?? ["neutral", "dash"];
  return (
    <span className={`status ${tone}`}>
      <Icon name={icon} />
      {children}
    </span>
  );
}

export function Status({ status }: { status: string }): ReactNode {
  return <StatusIcon status={status}>{words(status)}</StatusIcon>;
}
