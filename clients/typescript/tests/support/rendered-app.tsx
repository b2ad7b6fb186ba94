// An app that a server renders, and that a page then hydrates.
import type { ReactNode } from "react";
import { hydrateRoot } from "react-dom/client";
import { createSession, type Session, type SessionOptions } from "../../src/index.js";
import { useNodeKeys, useSelector } from "../../src/react.js";

export function Chat({ session }: { session: Session }): ReactNode {
  const keys = useNodeKeys(session);
  const nodes = useSelector(session, (snapshot) => snapshot.nodes);
  return keys.map((key) => <p key={key}>{(nodes.get(key)!.data as { text: string }).text}</p>);
}

/** It waits for the stream's first frame, as a slow part of a page might, so that the view has moved on. */
export function hydrateLate(options: SessionOptions): Promise<unknown> {
  return new Promise((resolve) => {
    const session: Session = createSession({
      ...options,
      onFrame({ event }) {
        if (event === "ping") return;
        hydrateRoot(document.querySelector("main")!, <Chat session={session} />);
        resolve(event);
      },
    });
    session.subscribe(() => {});
  });
}

Object.assign(globalThis, { hydrateLate });
