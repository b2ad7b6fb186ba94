package foldgate.client

import kotlinx.serialization.SerialName
import kotlinx.serialization.Serializable
import kotlinx.serialization.json.JsonElement
import kotlinx.serialization.json.JsonObject

@Serializable
internal class Snapshot(val position: Long, val hasEarlier: Boolean, val nodes: List<JsonObject>)

@Serializable
internal class Patch(val position: Long, val hasEarlier: Boolean? = null, val ops: List<Op>)

@Serializable
internal sealed interface Op {
    @Serializable
    @SerialName("put")
    class Put(val node: JsonObject) : Op

    @Serializable
    @SerialName("remove")
    class Remove(val key: String) : Op

    @Serializable
    @SerialName("set")
    class Set(val key: String, val path: String, val value: JsonElement) : Op

    @Serializable
    @SerialName("append")
    class Append(val key: String, val path: String, val text: String) : Op
}

@Serializable
internal class Ping(
    val log: LogHealth,
    val quietMs: Long? = null,
    val unclaimed: Long = 0,
    val incomplete: Boolean = false,
)

@Serializable
internal class End(val reason: EndReason, val detail: String? = null)

/** The body of an error. */
@Serializable
internal class Problem(val detail: String? = null)
