// A session's history for a model, as a gateway gives it.

export type HistoryFormat =
  "ai-sdk" | "ag-ui" | "anthropic" | "openai-responses" | "openai-chat" | "gemini" | "bedrock" | "langchain";

/** This library depends on no model's SDK, so by default a message fits the types of them all. */
// eslint-disable-next-line @typescript-eslint/no-explicit-any
export type AnyMessage = any;

export interface History<Message = AnyMessage> {
  /** How many of the log's events it reflects. */
  position: number;
  /** They can be sent as they are in the model's next request. */
  messages: Message[];
  /** A gap, a trim or a bad entry touches it. */
  incomplete?: true;
}
