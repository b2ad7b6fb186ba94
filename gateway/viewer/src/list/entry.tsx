import type { ReactNode } from "react";
import { usePlace } from "../address.js";
import { PlaceLink } from "../parts/link.js";

/** What either kind of list is given. */
export interface ListProps {
  /** Words in lower case. */
  filter: string[];
  onChoose: () => void;
}

export function matches(filter: string[], text: string): boolean {
  const lower = text.toLowerCase();
  return filter.every((word) => lower.includes(word));
}

export function Entry({
  id,
  onChoose,
  children,
}: {
  id: string;
  onChoose: () => void;
  children: ReactNode;
}): ReactNode {
  const isCurrent = usePlace().sessionId === id;
  return (
    <li data-session={id}>
      <PlaceLink place={{ sessionId: id }} aria-current={isCurrent ? "page" : undefined} onGo={onChoose}>
        {children}
      </PlaceLink>
    </li>
  );
}
