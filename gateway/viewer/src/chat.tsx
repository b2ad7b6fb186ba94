import type { Session } from "@foldgate/client";
import { useNode, useNodeKeys, useSelector } from "@foldgate/client/react";
import { memo, type ReactNode } from "react";
import { NodeView } from "./kinds/index.js";
import { useChatScroll } from "./use-chat-scroll.js";

export function Chat({ session }: { session: Session }): ReactNode {
  const keys = useNodeKeys(session);
  const hasEarlier = useSelector(session, (snapshot) => snapshot.hasEarlier);
  const loaded = useSelector(session, ({ position }) => position !== undefined);
  const { scroller, content, following, jumpToEnd } = useChatScroll();
  return (
    <div className="chat" ref={scroller} tabIndex={0} role="region" aria-label="Conversation">
      <div className="chat-content" ref={content}>
        {hasEarlier && (
          <button className="load-earlier" onClick={() => session.loadEarlier()}>
            Load earlier
          </button>
        )}
        {loaded && keys.length === 0 && <p className="empty">Nothing here yet. Events show as they are written.</p>}
        <ol className="rows">
          {keys.map((key) => (
            <Row key={key} session={session} nodeKey={key} />
          ))}
        </ol>
      </div>
      {!following && (
        <div className="jump">
          <button onClick={jumpToEnd}>Jump to latest</button>
        </div>
      )}
    </div>
  );
}

const Row = memo(function Row({ session, nodeKey }: { session: Session; nodeKey: string }): ReactNode {
  const node = useNode(session, nodeKey);
  return (
    node && (
      <li className={node.location?.subagent ? "row from-subagent" : "row"} data-kind={node.kind}>
        <NodeView node={node} />
      </li>
    )
  );
});
