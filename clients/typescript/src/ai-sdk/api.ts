// What `useChat` takes and gives.
import type { ChatStatus, UIMessage } from "ai";
import type { ConnectionOptions, Session } from "../api.js";
import type { BackendOptions, RequestOptions } from "./backend.js";
import type { Prompt } from "./prompt.js";
import type { ChatMessage } from "./types.js";

export interface ChatOptions extends BackendOptions {
  /** The session to show. It needs the targets `chat` and `status`, which are the default. */
  session: Session;
  /** The chat's id, which each request gives to the backend. */
  id: string;
  /** The session's own `gateway`, from which large files are shown. Default: the page's origin. */
  gateway?: string;
  /** The session's own `token`, for the same. It is called each time that the session has connected. */
  token?: ConnectionOptions["token"];
  /** Whether to post after an approval or a result. Default: once nothing in that step still waits. */
  sendAutomaticallyWhen?: (chat: { messages: UIMessage[] }) => boolean | PromiseLike<boolean>;
  /** How long the agent may take to begin on a request, or a switch to show, before that counts as failed. Default: 30,000. */
  timeoutMs?: number;
}

/**
 * Each resolves when the backend has answered, which may be long before the run ends. A failed request
 * sets `error`. Only a wrong argument, such as an unknown `messageId` or a file that can't be read, rejects.
 */
export interface ChatActions {
  /** Sends a prompt, or with `messageId`, an edit. With no prompt, it sends the answers given so far. */
  sendMessage: (prompt?: Prompt, options?: RequestOptions) => Promise<void>;
  /** Asks for another answer in place of that message, or the last. After a failed request, it tries that again. */
  regenerate: (options?: { messageId?: string } & RequestOptions) => Promise<void>;
  /** Asks the backend to end every open run, whoever began it, or only the run of this `writer`. */
  // Two signatures, so that it still fits a button's `onClick`.
  stop: { (run: { writer: string }): Promise<void>; (): Promise<void> };
  /**
   * Shows another version of a prompt or an answer, for every viewer, and ends the open runs. `version` is one of the
   * `ids` in a message's `metadata.foldgate.versions`. It resolves once `messages` has that version.
   */
  switchTo: (version: string, options?: RequestOptions) => Promise<void>;
  /** Answers the approval with this id. */
  addToolApprovalResponse: (answer: {
    id: string;
    approved: boolean;
    reason?: string;
    options?: RequestOptions;
  }) => Promise<void>;
  /** Gives the result of a call that the browser ran. */
  addToolOutput: (
    result: { tool?: string; toolCallId: string; options?: RequestOptions } & (
      | { state?: "output-available"; output: unknown; errorText?: never }
      | { state: "output-error"; output?: never; errorText: string }
    ),
  ) => Promise<void>;
  /** Forgets the error, and a prompt that failed with it. */
  clearError: () => void;
}

export interface ChatHelpers<M extends UIMessage = ChatMessage> extends ChatActions {
  id: string;
  /** A message that has not changed is the same object as before. */
  messages: M[];
  status: ChatStatus;
  /** Why a request from this tab failed, or else the last run, unless one beside it did not fail. */
  error: Error | undefined;
}
