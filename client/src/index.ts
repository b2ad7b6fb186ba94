export { createSession } from "./session.js";
export type { Connection, Frame, Session, SessionOptions, Snapshot } from "./api.js";
export type * from "./nodes.js";
