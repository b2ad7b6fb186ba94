"use client";
import type { UIMessage } from "ai";
import { useInsertionEffect, useMemo, useSyncExternalStore } from "react";
import type { LiveSession } from "../api.js";
import type { ChatHelpers, ChatOptions } from "./api.js";
import { createChat } from "./chat.js";
import type { ChatMessage } from "./types.js";

/** The AI SDK's `useChat`, on a session: messages come from the log, and requests go to the app's backend. */
export function useChat<M extends UIMessage = ChatMessage>(options: ChatOptions): ChatHelpers<M> {
  const { session, id, gateway } = options;
  const hasToken = !!options.token;
  const chat = useMemo(() => createChat(session, id, gateway, hasToken), [session, id, gateway, hasToken]);
  // This runs before any other effect, so even a child that sends as it mounts has the options.
  useInsertionEffect(() => chat.configure(options));
  // A page must hydrate with what its server rendered, even if the session has moved on since.
  const getServerState = useMemo(() => {
    const getSnapshot = (session as Partial<LiveSession>).getServerSnapshot ?? session.getSnapshot;
    return createChat({ ...session, getSnapshot }, id, gateway, hasToken).getState;
  }, [session, id, gateway, hasToken]);
  const state = useSyncExternalStore(chat.subscribe, chat.getState, getServerState);
  return useMemo(
    () => ({ id, ...state, messages: state.messages as UIMessage[] as M[], ...chat.actions }),
    [id, state, chat],
  );
}
