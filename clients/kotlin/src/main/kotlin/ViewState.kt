package foldgate.client

/** A session or a list at one moment. Nothing in it ever changes, and an unchanged node is the same object as before. */
@ConsistentCopyVisibility
public data class ViewState internal constructor(
    // This comes before the nodes so that `equals`, which a StateFlow calls for each token, seldom reaches them.
    /** How many events the view reflects; 0 for a list. It is null until the first frame. */
    val position: Long? = null,
    /** Whether [Watch.loadEarlier] has anything to load. */
    val hasEarlier: Boolean = false,
    val connection: Connection = Connection.Idle,
    /** Why the last connection was lost or refused. It stays until the view is live again. */
    val failure: FoldgateException? = null,
    /** Whether the gateway can read the log. While it can't, the view may be behind. */
    val log: LogHealth = LogHealth.Ok,
    /** Whether the agent is running but has written nothing for `stallAfter`. It needs the `status` target. */
    val stalled: Boolean = false,
    /** Whether a list may lack sessions, because its index is still being built or a filter has too many to read. */
    val incomplete: Boolean = false,
    /** How many of the log's events are of a type that the gateway doesn't know, as of the last ping. */
    val unclaimed: Long = 0,
    internal val held: Nodes = Nodes.of(emptyList()),
) {
    /** Every node of every target, in order. */
    val nodes: List<Node> get() = held

    /** What to draw, in order: the visible nodes of the chat or of the list. */
    val rows: List<Node> get() = held.rows

    /** What the agent is doing, and the approvals that wait. It needs the `status` target. */
    val run: RunData? get() = held.run
}

public enum class Connection {
    /** Nothing collects the state. */
    Idle,

    /** Waiting for a connection's first frame. Paging and checking on a quiet agent pass through it too. */
    Connecting,

    /** Frames are arriving. */
    Live,

    /** Waiting to connect again, because of [ViewState.failure]. */
    Retrying,

    /** Turned down, and waiting would not change that. [Watch.reconnect] asks again, as does collecting anew. */
    Refused,
}
