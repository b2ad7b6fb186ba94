export { createSession } from "./session.js";
export type { Connection, Frame, Session, SessionOptions, Snapshot } from "./api.js";
export type { Attachment, Node as ViewNode, NodeData } from "./schema.js";
