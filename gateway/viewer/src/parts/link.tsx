import type { ReactNode } from "react";
import { sessionAddress } from "../gateway.js";

/** A link from a log. Only web addresses can be followed, and only by the reader's choice. */
export function ExternalLink({ href, children }: { href?: string | null; children?: ReactNode }): ReactNode {
  if (!href || !/^https?:\/\//i.test(href)) return <span>{children}</span>;
  return (
    <a href={href} title={href} target="_blank" rel="noopener noreferrer nofollow">
      {children}
    </a>
  );
}

export function SessionLink({ sessionId }: { sessionId?: string | null }): ReactNode {
  return sessionId && <a href={sessionAddress(sessionId)}>Open its session</a>;
}
