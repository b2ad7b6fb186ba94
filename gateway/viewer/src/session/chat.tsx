import type { Session } from "@foldgate/client";
import { useNode, useSelector } from "@foldgate/client/react";
import { memo, type ReactNode, useMemo } from "react";
import { plural } from "../format.js";
import { NodeView } from "../kinds/index.js";
import { Icon } from "../parts/icon.js";
import { type Line, outline } from "./outline.js";
import { useChatScroll } from "./use-chat-scroll.js";

/** Deeper rows would leave no room for their text. `chat.css` has a rule for each. */
const DEEPEST_INDENT = 3;

export function focusChat(): void {
  document.querySelector<HTMLElement>(".chat")?.focus();
}

export function Chat({ session }: { session: Session }): ReactNode {
  // As text it compares by value, so a token renders only its own row.
  const json = useSelector(session, ({ nodes }) => JSON.stringify(outline(nodes.values())));
  const lines = useMemo(() => JSON.parse(json) as Line[], [json]);
  const hasEarlier = useSelector(session, (snapshot) => snapshot.hasEarlier);
  const { scroller, content, isAway, jumpToEnd } = useChatScroll();
  return (
    <div className="chat" ref={scroller} tabIndex={0} role="region" aria-label="Conversation">
      <div className="chat-content" ref={content}>
        {hasEarlier && (
          <button className="load-earlier" onClick={() => session.loadEarlier()}>
            Load earlier
          </button>
        )}
        {lines.length === 0 && <Empty session={session} />}
        <ol className="rows">
          {lines.map(({ key, depth, heading }) =>
            heading === undefined ? (
              <Row key={key} session={session} nodeKey={key} depth={Math.min(depth, DEEPEST_INDENT)} />
            ) : (
              <li key={key} className="subagent-heading remark">
                <Icon name="agent" />
                <b>{heading}</b>
              </li>
            ),
          )}
        </ol>
      </div>
      {isAway && (
        <div className="jump">
          <button onClick={jumpToEnd}>Jump to latest</button>
        </div>
      )}
    </div>
  );
}

function Empty({ session }: { session: Session }): ReactNode {
  const loaded = useSelector(session, ({ position }) => position !== undefined);
  const unclaimed = useSelector(session, (snapshot) => snapshot.unclaimed);
  if (!loaded) return null;
  if (!unclaimed) return <p className="empty">Nothing here yet. Events show as they are written.</p>;
  return (
    <p className="empty">
      Nothing was recognised. The log has {plural(unclaimed, "event")} of a type that no vocabulary or plugin knows.
    </p>
  );
}

const Row = memo(function Row(props: { session: Session; nodeKey: string; depth: number }): ReactNode {
  const { session, nodeKey, depth } = props;
  const node = useNode(session, nodeKey);
  return (
    node && (
      <li className={depth ? "row from-subagent" : "row"} data-kind={node.kind} data-depth={depth}>
        {node.location.lane && <span className="lane muted">{node.location.lane}</span>}
        <NodeView node={node} />
      </li>
    )
  );
});
