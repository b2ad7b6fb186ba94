import type { AnchorHTMLAttributes, MouseEvent, ReactNode } from "react";
import { addressOf, goTo, type Place, usePlace } from "../address.js";

/** A link from a log. Only web and mail addresses can be followed. Any other is spelled out, so that it isn't lost. */
export function ExternalLink(props: { href?: string | null; title?: string | null; children?: ReactNode }): ReactNode {
  const { href, title, children } = props;
  if (!href || !/^(https?:\/\/|mailto:)/i.test(href)) {
    return (
      <span title={title ?? undefined}>
        {children}
        {href && href !== children && <span className="address"> ({href})</span>}
      </span>
    );
  }
  return (
    <a href={href} title={title ? `${title}\n${href}` : href} target="_blank" rel="noopener noreferrer nofollow">
      {children}
    </a>
  );
}

type PlaceLinkProps = AnchorHTMLAttributes<HTMLAnchorElement> & { place: Place; onGo?: () => void };

/** A link within the viewer. A plain click stays on this page, and one that asks for a new tab gets it. */
export function PlaceLink({ place, onGo, ...attributes }: PlaceLinkProps): ReactNode {
  function onClick(event: MouseEvent): void {
    if (event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
    event.preventDefault();
    goTo(place);
    onGo?.();
  }
  return <a {...attributes} href={addressOf(place)} onClick={onClick} />;
}

/** A link to the session of a subagent, which will link back to this one. */
export function ChildLink({ sessionId }: { sessionId?: string | null }): ReactNode {
  const { sessionId: here, parents = [] } = usePlace();
  return sessionId && <PlaceLink place={{ sessionId, parents: [...parents, here!] }}>Open its session</PlaceLink>;
}
