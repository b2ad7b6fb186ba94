"use client";
import {
  type AssistantRuntime,
  type ExternalStoreAdapter,
  type ExternalStoreSharedOptions,
  pickExternalStoreSharedOptions,
  type ThreadMessage,
  useExternalStoreRuntime,
} from "@assistant-ui/react";
import { useMemo } from "react";
import type { ChatOptions } from "../ai-sdk/api.js";
import type { Message } from "../ai-sdk/types.js";
import { useChat } from "../ai-sdk/use-chat.js";
import type { LiveSession, Session } from "../api.js";
import { useSelector } from "../react.js";
import { versionOf } from "./branches.js";
import { promptOf } from "./prompt.js";
import { FAILED_REQUEST, threadOf } from "./thread.js";

/** Those of `useChat`, and those that every assistant-ui runtime takes. */
export type RuntimeOptions = ChatOptions & ExternalStoreSharedOptions & Pick<ExternalStoreAdapter, "adapters">;

/** A runtime for assistant-ui, on a session: messages come from the log, and requests go to the app's backend. */
export function useFoldgateRuntime(options: RuntimeOptions): AssistantRuntime {
  const { session } = options;
  const chat = useChat<Message>(options);
  const { messages, status } = chat;
  // Without this, a conversation that may not be read would look like a new one.
  const refusal = useSelector(
    session,
    ({ refusal }) => refusal && (refusal.detail ?? `The gateway answered ${refusal.status}.`),
  );
  const error = refusal ?? chat.error?.message;
  const isRunning = status === "submitted" || status === "streaming";
  function pickBranch(branch: readonly ThreadMessage[]): void {
    const version = versionOf(branch);
    // It rejects only if the version has left the view since it was drawn, and the picker is then drawn again.
    if (version) chat.switchTo(version).catch(() => {});
  }
  return useExternalStoreRuntime<ThreadMessage>({
    ...pickExternalStoreSharedOptions(options),
    adapters: options.adapters,
    // Given a plain list, assistant-ui would keep the branches that this tab has seen, and not those of the log.
    messageRepository: useMemo(() => threadOf(messages, isRunning, error), [messages, isRunning, error]),
    isRunning,
    isLoading: useSelector(session, ({ position, connection }) => position === undefined && connection !== "refused"),
    hasEarlier: useSelector(session, ({ hasEarlier }) => hasEarlier),
    onLoadEarlier: () => loadEarlier(session),
    onNew: (message) => chat.sendMessage(promptOf(message)),
    onEdit(message) {
      const messageId = message.sourceId ?? messages[messages.findIndex(({ id }) => id === message.parentId) + 1]?.id;
      const edited = messages.find(({ id }) => id === messageId);
      return chat.sendMessage({ ...promptOf(message, edited), messageId });
    },
    async onReload(parentId, { sourceId }) {
      if (refusal && sourceId === FAILED_REQUEST) return (session as Partial<LiveSession>).reconnect?.();
      return chat.regenerate({
        messageId: sourceId === FAILED_REQUEST ? undefined : (sourceId ?? parentId ?? undefined),
      });
    },
    // This is what turns the branch picker on. During a run, it would also have a cancel take the last prompt back.
    setMessages: isRunning ? undefined : pickBranch,
    // With `setMessages` alone, a deleted message would vanish from this tab, and stay in the log.
    onDelete: () => Promise.reject(new Error("Only the backend can delete a message, with `chat/delete`.")),
    onCancel: () => chat.stop(),
    onRespondToToolApproval: ({ approvalId: id, approved, reason }) =>
      chat.addToolApprovalResponse({ id, approved, reason }),
    onAddToolResult({ toolCallId, result, isError }) {
      if (!isError) return chat.addToolOutput({ toolCallId, output: result });
      const errorText = typeof result === "string" ? result : JSON.stringify(result);
      return chat.addToolOutput({ toolCallId, state: "output-error", errorText });
    },
  });
}

/** Resolves when the earlier rows have come, or the connection for them has failed. */
function loadEarlier(session: Session): Promise<void> {
  session.loadEarlier();
  return new Promise((resolve) => {
    const unsubscribe = session.subscribe(check);
    function check(): void {
      if (session.getSnapshot().connection === "connecting") return;
      unsubscribe();
      resolve();
    }
    check();
  });
}
