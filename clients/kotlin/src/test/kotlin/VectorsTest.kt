package foldgate.client

import kotlinx.serialization.json.JsonArray
import kotlinx.serialization.json.boolean
import kotlinx.serialization.json.jsonPrimitive
import kotlinx.serialization.json.long
import java.io.File
import kotlin.test.Test
import kotlin.test.assertEquals
import kotlin.test.assertTrue

class VectorsTest {
    @Test
    fun `every vector, whole`() = replay(chunkSize = Int.MAX_VALUE)

    @Test
    fun `every vector, a byte at a time`() = replay(chunkSize = 1)

    private fun replay(chunkSize: Int) {
        val files = File("../vectors").listFiles { file -> file.extension == "jsonl" }.orEmpty()
        assertTrue(files.isNotEmpty())
        for (file in files) {
            served { server ->
                val session = Foldgate(server.url).session(this, "s").apply { showIn(this@served) }
                var exchange = server.next()
                for (line in file.readLines().map(::parse)) {
                    // The end shows that all before it was read. Its wait is long, so only the test reconnects.
                    exchange.send((line / "sse").text + "retry: 600000\n" + end("draining"), chunkSize)
                    val state = session.until(Connection.Retrying)
                    val view = line / "view"
                    assertEquals(view / "nodes", JsonArray(state.nodes.map { it.json }), file.name)
                    assertEquals((view / "position").jsonPrimitive.long, state.position, file.name)
                    assertEquals((view / "hasEarlier").jsonPrimitive.boolean, state.hasEarlier, file.name)
                    assertEquals(emptyList(), state.nodes.filter { it.data is UnknownData }, file.name)
                    session.reconnect()
                    exchange = server.next()
                    assertEquals((line / "cursor").text, exchange.cursor, file.name)
                }
            }
        }
    }
}
