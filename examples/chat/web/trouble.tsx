// The one thing that most needs saying, when something has gone wrong.
import type { Session } from "@foldgate/client";
import type { ChatHelpers } from "@foldgate/client/ai-sdk";
import { useSelector } from "@foldgate/client/react";
import type { ReactNode } from "react";

export function Trouble({ session, chat }: { session: Session; chat: ChatHelpers }): ReactNode {
  const refusal = useSelector(session, (snapshot) => snapshot.refusal);
  const isBehind = useSelector(session, ({ failure, log }) => !!failure || log !== "ok");
  const stalled = useSelector(session, (snapshot) => snapshot.stalled);
  // A new run takes the place of one whose worker has died.
  const retry = <button onClick={() => void chat.regenerate()}>Try again</button>;

  if (refusal) return <Banner text={`This conversation can't be opened. ${refusal.detail ?? ""}`} />;
  if (chat.error) {
    return (
      <Banner text={chat.error.message}>
        {retry}
        <button onClick={chat.clearError}>Dismiss</button>
      </Banner>
    );
  }
  if (isBehind) return <Banner text="Reconnecting…" />;
  return stalled && <Banner text="The worker has stopped responding.">{retry}</Banner>;
}

function Banner({ text, children }: { text: string; children?: ReactNode }): ReactNode {
  return (
    <div className="banner" role="alert">
      <span>{text}</span>
      {children}
    </div>
  );
}
