import type { ReactNode } from "react";
import { Icon } from "./icon.js";

interface Props {
  title: string;
  gist?: string;
  onToggle?: () => void;
  children: ReactNode;
}

/** One quiet line that unfolds to text that most readers skip. */
export function Aside({ title, gist, onToggle, children }: Props): ReactNode {
  return (
    <details className="aside" onToggle={onToggle}>
      <summary>
        <Icon name="chevron" />
        <b>{title}</b>
        <span className="gist">{gist}</span>
      </summary>
      <div className="aside-body">{children}</div>
    </details>
  );
}
