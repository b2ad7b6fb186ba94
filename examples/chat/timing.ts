/** How often a worker shows that it is alive while its model or a tool is quiet. */
export const HEARTBEAT_MS = 2000;

/** A run that has logged nothing for this long has lost its worker. */
export const STALL_AFTER_MS = 10_000;
