import type { Session } from "@foldgate/client";
import { useSelector } from "@foldgate/client/react";
import { useState } from "react";
import type { Refusal } from "../gateway.js";

/**
 * The latest refusal, until the view is live. The client asks again whenever the tab returns to
 * sight, and what the refusal put on the page, such as a form or a list of ids, must outlast that.
 */
export function useRefusal(session: Session): Refusal | undefined {
  const current = useSelector(session, ({ refusal }) => refusal);
  const isLive = useSelector(session, ({ connection }) => connection === "live");
  const [kept, keep] = useState<{ session: Session; refusal?: Refusal }>({ session });
  const refusal = current ?? (kept.session === session && !isLive ? kept.refusal : undefined);
  if (kept.session !== session || kept.refusal !== refusal) keep({ session, refusal });
  return refusal;
}
