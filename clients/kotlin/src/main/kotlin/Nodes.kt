package foldgate.client

private const val CHUNK = 128

/**
 * An immutable, sorted list of nodes. A change that moves no node, as for a token, copies one chunk and the list of
 * chunks, and shares the rest, so it costs about the same however long the chat is.
 */
internal class Nodes private constructor(private val chunks: List<List<Node>>, private val places: Places) :
    AbstractList<Node>() {
    /** Where things are in the list. */
    private class Places(sorted: List<Node>) {
        val byKey = sorted.indices.associateBy { sorted[it].key }
        val rows = sorted.indices.filter { sorted[it].isRow }
        val run = sorted.indexOfFirst { it.kind == "run" }
    }

    override val size: Int get() = places.byKey.size

    override fun get(index: Int): Node = chunks[index / CHUNK][index % CHUNK]

    val rows: List<Node> = object : AbstractList<Node>() {
        override val size: Int get() = places.rows.size

        override fun get(index: Int): Node = this@Nodes[places.rows[index]]
    }

    val run: RunData? get() = getOrNull(places.run)?.data as? RunData

    fun find(key: String): Node? = places.byKey[key]?.let(::get)

    /** Puts each of [changes] under its key, or removes that key's node for a null. */
    fun with(changes: Map<String, Node?>): Nodes {
        if (changes.all { (key, node) -> find(key) === node }) return this
        val copy = chunks.toMutableList()
        for ((key, node) in changes) {
            val index = places.byKey[key]
            if (index == null || node == null || !node.takesPlaceOf(get(index))) {
                return of(filter { it.key !in changes } + changes.values.filterNotNull())
            }
            copy[index / CHUNK] = copy[index / CHUNK].toMutableList().apply { set(index % CHUNK, node) }
        }
        return Nodes(copy, places)
    }

    companion object {
        fun of(nodes: Collection<Node>): Nodes {
            // Keys are ASCII, so their order as strings is their order as bytes.
            val sorted = nodes.sortedWith(compareBy({ it.anchorSeq }, { it.key }))
            return Nodes(sorted.chunked(CHUNK), Places(sorted))
        }
    }
}

/** Whether `window` counts this node. */
internal val Node.isWindowed: Boolean get() = target == NodeTarget.Chat || target == NodeTarget.Summaries

private val Node.isRow: Boolean get() = isWindowed && visibility != Visibility.Hidden

private fun Node.takesPlaceOf(old: Node): Boolean = anchorSeq == old.anchorSeq && kind == old.kind && isRow == old.isRow
