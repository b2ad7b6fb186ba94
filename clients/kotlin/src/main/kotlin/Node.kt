package foldgate.client

import kotlinx.serialization.Serializable
import kotlinx.serialization.json.JsonElement
import kotlinx.serialization.json.JsonObject

/**
 * One thing in a view, such as a message or a tool's card. Make one from its JSON for a preview or a test.
 *
 * @property json The node as the gateway gave it, with any fields that this library doesn't know.
 * @throws IllegalArgumentException if [json] is not a node.
 */
public class Node(public val json: JsonObject) {
    private val envelope = Envelope.of(json)

    /** Opaque, stable and unique in the view: the key for a lazy list's item. */
    public val key: String get() = envelope.key

    /** Says what [data] holds. */
    public val kind: String get() = envelope.kind

    /** The producer's id for the thing, which may repeat. For a summary it is the session's. */
    public val id: String get() = envelope.id

    /** The producer's id for the message that a chat node is part of. */
    public val messageId: String? get() = envelope.messageId

    public val target: NodeTarget get() = envelope.target

    /** Nodes sort by it, then by [key]. */
    public val anchorSeq: Long get() = envelope.anchorSeq

    public val location: Location get() = envelope.location

    public val visibility: Visibility get() = envelope.visibility

    /** When a chat node began, in Unix milliseconds, if the log tells. */
    public val at: Long? get() = envelope.at

    /** What the app has noted on the node's message with `message/update`, such as a rating. */
    public val meta: JsonElement? get() = envelope.meta

    /** One line to show for a kind that the app doesn't draw. */
    public val label: String? get() = envelope.label

    /** The pointer of each value that was cut, and its whole size in bytes. [Session.fetchNode] gives them whole. */
    public val truncated: Map<String, Long> get() = envelope.truncated

    public val data: NodeData = decodeData(envelope.kind, envelope.data)

    override fun equals(other: Any?): Boolean = this === other || (other is Node && json == other.json)

    override fun hashCode(): Int = json.hashCode()

    override fun toString(): String = "Node($json)"
}

/** Where a node began. [lane] is the name of its lane, or else of its run. */
@Serializable
public data class Location(
    val turn: Long? = null,
    val step: Long? = null,
    val subagent: String? = null,
    val lane: String? = null,
)

@Serializable
internal class Envelope(
    val key: String,
    val kind: String,
    val id: String,
    val messageId: String? = null,
    val target: NodeTarget,
    val anchorSeq: Long,
    val location: Location,
    val visibility: Visibility,
    val at: Long? = null,
    val meta: JsonElement? = null,
    val label: String? = null,
    val truncated: Map<String, Long> = emptyMap(),
    val data: JsonElement,
) {
    companion object {
        fun of(node: JsonObject): Envelope = json.decodeFromJsonElement(serializer(), node)
    }
}
