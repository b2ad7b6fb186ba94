// The user's conversations, live. Each row follows its own node.
import type { NodeData, Session } from "@foldgate/client";
import { useNode, useNodeKeys, useSelector } from "@foldgate/client/react";
import { type ReactNode, useTransition } from "react";
import { openNewConversation } from "./address.js";
import { request } from "./backend.js";

interface Props {
  list: Session;
  openId: string;
  onNavigate: () => void;
}

export function Sidebar(props: Props): ReactNode {
  const { list, onNavigate } = props;
  const keys = useNodeKeys(list, "summaries");
  const hasEarlier = useSelector(list, (snapshot) => snapshot.hasEarlier);
  const refusal = useSelector(list, (snapshot) => snapshot.refusal);

  function openNew(): void {
    openNewConversation();
    onNavigate();
  }

  return (
    <nav aria-label="Conversations">
      <h1>Foldgate chat</h1>
      <button onClick={openNew}>New chat</button>
      {refusal && <p className="banner">{refusal.detail}</p>}
      <ul>
        {keys.toReversed().map((key) => (
          <Row key={key} nodeKey={key} {...props} />
        ))}
      </ul>
      {hasEarlier && (
        <button className="quiet" onClick={() => list.loadEarlier()}>
          Show older
        </button>
      )}
    </nav>
  );
}

function Row({ list, nodeKey, openId, onNavigate }: Props & { nodeKey: string }): ReactNode {
  const node = useNode(list, nodeKey);
  const [isDeleting, startDeleting] = useTransition();
  if (!node) return null;
  const { id } = node;
  const summary = node.data as NodeData["summary"];
  const title = summary.title || "Untitled";
  const badge = badgeOf(summary);

  // The row goes when the list says so, in every tab at once.
  async function erase(): Promise<void> {
    if (id === openId) openNewConversation();
    await request(`chat/${id}`, "DELETE").catch((error) => alert(`“${title}” was not deleted. ${error}`));
  }

  return (
    <li aria-busy={isDeleting}>
      <a href={`#${id.split(":")[1]}`} aria-current={id === openId} onClick={onNavigate}>
        <span className="title">{title}</span>
        {badge && <span className={`badge ${badge.tone}`}>{badge.text}</span>}
      </a>
      <button
        className="quiet"
        aria-label={`Delete ${title}`}
        disabled={isDeleting}
        onClick={() => confirm(`Delete “${title}” for good?`) && startDeleting(erase)}
      >
        ×
      </button>
    </li>
  );
}

function badgeOf({ state, stalled }: NodeData["summary"]): { text: string; tone: string } | undefined {
  if (stalled) return { text: "Stalled", tone: "bad" };
  if (state === "failed") return { text: "Failed", tone: "bad" };
  if (state === "waiting") return { text: "Needs you", tone: "waiting" };
  if (state === "running") return { text: "Writing", tone: "busy" };
}
