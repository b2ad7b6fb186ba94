import type { ReactNode } from "react";
import { Icon, type IconName } from "./icon.js";
import { Status } from "./status.js";

interface Props {
  icon: IconName;
  title: string;
  /** What the card is about. It is never cut. */
  subject?: ReactNode;
  /** A preview of what unfolds, cut to fit the line. */
  gist?: ReactNode;
  status?: string;
  /** What unfolds when the heading is chosen. */
  folded?: ReactNode;
  /** What always shows. */
  children?: ReactNode;
}

export function Card({ icon, title, subject, gist, status, folded, children }: Props): ReactNode {
  const heading = (
    <>
      <Icon name={icon} />
      <span className="card-title">
        <b>{title}</b>
        {subject && <span>{subject}</span>}
        {gist && <span className="gist">{gist}</span>}
      </span>
      {status && <Status status={status} />}
    </>
  );
  return (
    <div className="card" data-status={status}>
      {folded ? (
        <details>
          <summary className="card-heading">
            {heading}
            <Icon name="chevron" />
          </summary>
          <div className="card-body">{folded}</div>
        </details>
      ) : (
        <div className="card-heading">{heading}</div>
      )}
      {children && <div className="card-body">{children}</div>}
    </div>
  );
}
