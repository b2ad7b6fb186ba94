export type { ChatHelpers, ChatOptions } from "./api.js";
export { toUIMessages } from "./messages.js";
export type { ChatData, ChatMessage, ChatMetadata } from "./types.js";
export { useChat } from "./use-chat.js";
