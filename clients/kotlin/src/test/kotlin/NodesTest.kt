package foldgate.client

import com.sun.management.ThreadMXBean
import kotlinx.coroutines.flow.MutableStateFlow
import kotlinx.serialization.json.JsonNull
import java.lang.management.ManagementFactory
import kotlin.random.Random
import kotlin.test.Test
import kotlin.test.assertEquals
import kotlin.test.assertFailsWith
import kotlin.test.assertIs
import kotlin.test.assertNull
import kotlin.test.assertSame
import kotlin.test.assertTrue

class NodesTest {
    private fun nodes(vararg nodes: String) = Nodes.of(nodes.map { Node(parse(it)) })

    private fun Nodes.after(vararg ops: String) =
        after(json.decodeFromString(Patch.serializer(), """{"position":1,"ops":${ops.toList()}}"""))

    private fun set(key: String, path: String, value: String) =
        """{"op":"set","key":"$key","path":"$path","value":$value}"""

    private fun data(kind: String, data: String) = Node(parse(node("k", kind = kind, data = data))).data

    @Test
    fun `unknown kinds, fields, statuses and blocks survive`() {
        assertEquals(UnknownData(parse("""{"a":1}""")), data("poll", """{"a":1}"""))
        assertIs<UnknownData>(data("user", """{"text":{"rich":true}}"""))
        assertIs<UnknownData>(data("assistant", """{"status":"complete","blocks":[7]}"""))
        assertIs<UnknownData>(data("run", "null"))
        val blocks = """[{"type":"reasoning","text":"Hm"},{"type":"text","text":"Hi","x":1},{"type":"song","bpm":9}]"""
        assertEquals(
            AssistantData(
                AssistantStatus("paused"),
                listOf(Block.Reasoning("Hm"), Block.Text("Hi"), Attachment(AttachmentType("song"))),
            ),
            data("assistant", """{"status":"paused","blocks":$blocks,"mood":"fine"}"""),
        )
        val later = nodes(node("a", data = """{"text":"","mood":"fine"}""")).after(append("a", "Hi")).single()
        assertEquals(parse("""{"text":"Hi","mood":"fine"}"""), later.json / "data")
    }

    @Test
    fun `a value of the wrong type anywhere in a node's data costs only that node`() {
        val call = """"callId":"c","name":"n","arguments":"","status":"running","result":{"text":""}"""
        val held = nodes(
            node("tool", kind = "tool", data = """{$call,"subCalls":[{$call,"subCalls":[]}]}"""),
            node("reply", kind = "assistant", data = """{"status":"complete","blocks":[{"type":"text","text":""}]}"""),
            node("tools", kind = "tools", data = """{"open":[],"counts":{"ls":{"completed":1}}}"""),
        )
        val paths = mapOf(
            "tool" to listOf("", "/status", "/name", "/result", "/subCalls", "/subCalls/0"),
            "reply" to listOf("/blocks/0", "/blocks/0/type", "/blocks/0/text"),
            "tools" to listOf("/counts", "/counts/ls/completed"),
        )
        for ((key, path) in paths.flatMap { (key, all) -> all.map { key to "/data$it" } }) {
            for (value in listOf("1.5", "true", "[[]]", """{"a":{"b":[]}}""")) {
                assertIs<UnknownData>(held.after(set(key, path, value)).find(key)?.data, "$path = $value")
            }
        }
    }

    @Test
    fun `a prompt has its versions`() {
        assertEquals(
            UserData("Hi", versions = VersionLists(answer = VersionList(listOf("a", "b"), 1))),
            data("user", """{"text":"Hi","versions":{"answer":{"ids":["a","b"],"shown":1}}}"""),
        )
    }

    @Test
    fun `null is a value where any JSON may stand, and else an absence`() {
        assertEquals(CustomData("n", JsonNull), data("custom", """{"name":"n","value":null,"rejectedPatches":null}"""))
        assertEquals(UserData("null"), data("user", """{"text":"null","name":null}"""))
    }

    @Test
    fun `nodes sort by anchors up to 2^53, and then by key`() {
        val top = (1L shl 53) - 1
        val held = nodes(node("a", top), node("c", top - 1), node("B", top - 1), node("b", top - 1))
        assertEquals(listOf("B", "b", "c", "a"), held.map { it.key })
        assertEquals(top, held.last().anchorSeq)
        assertEquals(listOf("a", "B", "b", "c"), held.after(set("a", "/anchorSeq", "1")).map { it.key })
    }

    @Test
    fun `rows are the visible nodes of the chat`() {
        val run = node("r", 2, "run", """{"state":"waiting","pendingApprovals":[],"openTurns":[]}""", target = "status")
        val held = nodes(node("a"), run, node("b", 3, visibility = "hidden"))
        assertEquals(listOf("a"), held.rows.map { it.key })
        assertEquals(listOf("a", "b"), held.after(set("b", "/visibility", "\"visible\"")).rows.map { it.key })
        assertEquals(RunState.Waiting, held.run?.state)
        assertNull(held.after("""{"op":"remove","key":"r"}""").run)
    }

    @Test
    fun `runs side by side have their writers and names`() {
        val turns = """[{"turn":1},{"turn":2,"writer":"w7","name":"large"}]"""
        val data = """{"state":"running","pendingApprovals":[],"openTurns":$turns}"""
        val held = nodes(node("a"), node("r", 2, "run", data, target = "status"))
        assertEquals(listOf(OpenTurn(1), OpenTurn(2, "w7", "large")), held.run?.openTurns)
        assertEquals("large", held.after(set("a", "/location", """{"lane":"large"}""")).rows.single().location.lane)
    }

    @Test
    fun `an operation that does not fit is refused`() {
        val held = nodes(node("a", data = """{"text":"Hi","list":[1],"none":null}"""))
        val misfits = listOf(
            append("missing", "!"),
            """{"op":"remove","key":"a"},${append("a", "!")}""",
            """{"op":"append","key":"a","path":"/anchorSeq","text":"1"}""",
            """{"op":"append","key":"a","path":"/data/none","text":"!"}""",
            """{"op":"move","key":"a"}""",
            set("a", "/data/list/2", "1"),
            set("a", "/data/list/-1", "1"),
            set("a", "/data/missing/deeper", "1"),
            set("a", "data", "1"),
            set("a", "", "1"),
            set("a", "/anchorSeq", "\"soon\""),
            set("a", "/key", "\"b\""),
        )
        for (op in misfits) assertFailsWith<IllegalArgumentException>(op) { held.after(op) }
    }

    @Test
    fun `a node that has not changed is the same object, and an old view stays as it was`() {
        val before = nodes(node("a"), node("b"), node("c"))
        val after = before.after(put(node("a")), append("b", "!"))
        assertSame(before[0], after[0])
        assertSame(before[2], after[2])
        assertEquals(listOf(UserData("Hi"), UserData("Hi!")), listOf(before[1].data, after[1].data))
        assertSame(before[2], after.after(Snapshot(2, false, listOf(parse(node("c"))))).single())
    }

    @Test
    fun `random patches to a long view agree with a plain map`() {
        val random = Random(1)
        val plain = (0..<400).associateTo(mutableMapOf()) { "k$it" to (it.toLong() to "Hi") }
        var held = nodes(*plain.map { (key, value) -> node(key, value.first) }.toTypedArray())
        repeat(300) {
            val ops = Array(3) {
                val key = "k${random.nextInt(450)}"
                val old = plain[key]
                val anchor = random.nextLong(400)
                when (if (old == null) 0 else random.nextInt(10)) {
                    0 -> put(node(key, anchor)).also { plain[key] = anchor to "Hi" }
                    1 -> """{"op":"remove","key":"$key"}""".also { plain -= key }
                    else -> append(key, "!").also { plain[key] = old!!.first to old.second + "!" }
                }
            }
            held = held.after(*ops)
            assertEquals(
                plain.toList().sortedWith(compareBy({ it.second.first }, { it.first })),
                held.rows.map { it.key to (it.anchorSeq to (it.data as UserData).text) },
            )
        }
    }

    @Test
    fun `a token allocates about as much in a chat of 10,000 nodes as in one of 100`() {
        val threads = ManagementFactory.getThreadMXBean() as ThreadMXBean
        fun cost(size: Int): Long {
            val view = MutableStateFlow(ViewState(held = nodes(*Array(size) { node("k$it", it.toLong()) })))
            val token = append("k${size - 1}", "a")
            val before = threads.currentThreadAllocatedBytes
            for (position in 1L..200) view.value = ViewState(position, held = view.value.held.after(token))
            assertEquals(202, (view.value.rows.last().data as UserData).text.length)
            return threads.currentThreadAllocatedBytes - before
        }
        cost(100)
        val (short, long) = cost(100) to cost(10_000)
        assertTrue(long < short * 1.5, "$long bytes against $short")
    }
}
