import { createContext, type ReactNode, useContext } from "react";
import { words } from "../format.js";
import { Icon, type IconName } from "./icon.js";

/** Whether work is known to be going on. Where it isn't, what was last logged as running doesn't spin. */
export const MotionContext = createContext(true);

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
  const isHeld = !useContext(MotionContext) && icon === "spinner";
  return (
    <span className={`status ${isHeld ? "neutral" : tone}`}>
      <Icon name={isHeld ? "pause" : icon} />
      {children}
    </span>
  );
}

export function Status({ status }: { status: string }): ReactNode {
  return <StatusIcon status={status}>{words(status)}</StatusIcon>;
}
