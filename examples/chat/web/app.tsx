import type { Client } from "@foldgate/client";
import { type ReactNode, useMemo, useState } from "react";
import { STALL_AFTER_MS } from "../timing.js";
import { useConversationName } from "./address.js";
import { Conversation } from "./conversation.js";
import { Sidebar } from "./sidebar.js";

export function App({ client, user }: { client: Client; user: string }): ReactNode {
  const id = `${user}:${useConversationName()}`;
  const list = useMemo(() => client.list({ prefix: `${user}:` }), [client, user]);
  const session = useMemo(() => client.session({ id, stallAfterMs: STALL_AFTER_MS }), [client, id]);
  // On a narrow screen, the sidebar is a drawer.
  const [isDrawerOpen, setDrawerOpen] = useState(false);
  return (
    <div className="app" data-drawer={isDrawerOpen}>
      <header>
        <button aria-expanded={isDrawerOpen} onClick={() => setDrawerOpen(!isDrawerOpen)}>
          Chats
        </button>
        <strong>Foldgate chat</strong>
      </header>
      <Sidebar list={list} openId={id} onNavigate={() => setDrawerOpen(false)} />
      <Conversation key={id} id={id} session={session} />
    </div>
  );
}
