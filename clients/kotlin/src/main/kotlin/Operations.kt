package foldgate.client

import kotlinx.serialization.json.JsonArray
import kotlinx.serialization.json.JsonElement
import kotlinx.serialization.json.JsonObject
import kotlinx.serialization.json.JsonPrimitive
import kotlinx.serialization.json.jsonObject

/** The nodes that [snapshot] leaves. */
internal fun Nodes.after(snapshot: Snapshot): Nodes =
    Nodes.of(snapshot.nodes.map { reuse(Node(it)) }.associateBy { it.key }.values)

/** The nodes that [patch] leaves. Throws an [IllegalArgumentException] if any of its operations doesn't fit. */
internal fun Nodes.after(patch: Patch): Nodes {
    // Null stands for a node that is removed.
    val drafts = HashMap<String, JsonElement?>()

    fun edit(key: String, path: String, change: (JsonElement?) -> JsonElement) {
        val node = requireNotNull(if (key in drafts) drafts[key] else find(key)?.json) { "There is no node $key" }
        require(path.isEmpty() || path.startsWith('/')) { "$path is not a JSON Pointer" }
        drafts[key] = node.edited(path.split('/').drop(1), change)
    }

    for (op in patch.ops) {
        when (op) {
            is Op.Put -> drafts[Node(op.node).key] = op.node

            is Op.Remove -> drafts[op.key] = null

            is Op.Set -> edit(op.key, op.path) { op.value }

            is Op.Append -> edit(op.key, op.path) {
                require(it is JsonPrimitive && it.isString) { "${op.path} of ${op.key} is not a string" }
                JsonPrimitive(it.content + op.text)
            }
        }
    }
    val changes = drafts.mapValues { (_, draft) -> draft?.let { reuse(Node(it.jsonObject)) } }
    require(changes.all { (key, node) -> node == null || node.key == key }) { "An operation changed a key" }
    return with(changes)
}

/** Keeps the identity of a node that was sent again as it stands, so that Compose skips its row. */
private fun Nodes.reuse(node: Node): Node = find(node.key)?.takeIf { it == node } ?: node

/** Copies only the containers on the way to the value at [path]. */
private fun JsonElement?.edited(path: List<String>, change: (JsonElement?) -> JsonElement): JsonElement {
    val step = path.firstOrNull() ?: return change(this)
    val rest = path.drop(1)
    if (this is JsonObject) {
        val name = step.replace("~1", "/").replace("~0", "~")
        return JsonObject(this + (name to get(name).edited(rest, change)))
    }
    val index = step.toIntOrNull()
    require(this is JsonArray && index != null && index in 0..size) { "A path leads nowhere at \"$step\"" }
    val item = getOrNull(index).edited(rest, change)
    return JsonArray(toMutableList().apply { if (index == size) add(item) else set(index, item) })
}
