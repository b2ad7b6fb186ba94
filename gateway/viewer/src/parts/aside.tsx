import type { ReactNode } from "react";
import { Icon } from "./icon.js";

/** One quiet line that unfolds to text that most readers skip. */
export function Aside({ title, gist, children }: { title: string; gist?: string; children: ReactNode }): ReactNode {
  return (
    <details className="aside">
      <summary>
        <Icon name="chevron" />
        <b>{title}</b>
        <span className="gist">{gist}</span>
      </summary>
      <div className="aside-body">{children}</div>
    </details>
  );
}
