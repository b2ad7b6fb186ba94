export { type FileOptions, fileUrl } from "./files.js";
export { createSession } from "./session.js";
export { createClient } from "./shared/client.js";
export type {
  Client,
  ClientOptions,
  Connection,
  Frame,
  ListOptions,
  LiveSession,
  Session,
  SessionOptions,
  Snapshot,
  View,
} from "./api.js";
export type { Attachment, Node as ViewNode, NodeData } from "./schema.js";
