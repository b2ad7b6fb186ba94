package foldgate.client

import kotlinx.serialization.json.JsonArray
import kotlinx.serialization.json.JsonElement
import kotlinx.serialization.json.JsonObject
import kotlinx.serialization.json.JsonPrimitive
import kotlinx.serialization.json.jsonArray
import okhttp3.OkHttpClient
import okhttp3.Request
import okhttp3.RequestBody.Companion.toRequestBody
import java.util.Base64
import java.util.concurrent.TimeUnit
import kotlin.test.Test
import kotlin.test.assertEquals
import kotlin.test.assertIs
import kotlin.test.fail

/** The story in clients/scenario, on a real gateway. */
class ScenarioTest {
    private val http = OkHttpClient.Builder().readTimeout(90, TimeUnit.SECONDS).retryOnConnectionFailure(false).build()
    private val director = System.getenv("FOLDGATE_SCENARIO")
        ?: fail("From the repository's root, run: cargo build && npx tsx clients/scenario/run.ts clients/kotlin/test")

    private fun ask(method: String, path: String): String {
        val request = Request.Builder().url(director + path).header("Connection", "close")
            .method(method, "".toRequestBody().takeIf { method == "POST" })
        return http.newCall(request.build()).execute().use { response ->
            response.body!!.string().also { assertEquals(200, response.code, it) }
        }
    }

    /** The director is JavaScript, which writes 40.0 as 40. */
    private fun JsonElement.plain(): Any? = when (this) {
        is JsonObject -> mapValues { it.value.plain() }
        is JsonArray -> map { it.plain() }
        is JsonPrimitive -> content.toDoubleOrNull()?.takeUnless { isString } ?: this
    }

    private suspend fun Watch.untilHolding(expected: JsonElement, step: String) {
        val state = until("$step: $expected") { nodes.map { it.json.plain() } == expected.plain() }
        assertEquals(emptyList(), state.nodes.filter { it.data is UnknownData })
    }

    @Test
    fun `after each step the session and the list equal the gateway's views`() = test {
        val start = parse(ask("POST", "/start"))
        val foldgate = Foldgate((start / "gateway").text) { refresh -> ask("GET", "/token?refresh=$refresh") }
        val session = foldgate.session(this, (start / "session").text, window = (start / "window").text.toInt())
        val list = foldgate.list(this, (start / "prefix").text)
        val filter = start / "filter"
        val filtered = foldgate.list(
            this,
            (start / "prefix").text,
            labels = (filter / "label").jsonArray.map { it.text }.toSet(),
            search = (filter / "q").text,
            stalled = (filter / "state").jsonArray.single().text == "stalled",
        )
        for (watch in listOf(session, list, filtered)) watch.showIn(this)
        do {
            val step = parse(ask("POST", "/next"))
            session.loadEarlier((step / "loadEarlier").text.toInt())
            session.untilHolding(step / "nodes", (step / "name").text)
            list.untilHolding(step / "list", (step / "name").text)
            filtered.untilHolding(step / "filtered", (step / "name").text)
        } while ((step / "last").text != "true")

        val summary = assertIs<SummaryData>(list.state.value.rows.last().data)
        assertEquals("仕事" to JsonPrimitive(7), summary.labels.last() to summary.meta?.get("readAt"))

        val (cut, whole) = session.state.value.rows.partition { it.truncated.isNotEmpty() }
        for (row in whole) assertEquals(row, session.fetchNode(row.key))
        val picture = assertIs<UserData>(cut.single().data).attachments.single()
        val file = session.fetchFile(picture.href!!)
        assertEquals((start / "file").text, Base64.getEncoder().encodeToString(file))
        assertEquals(file.size.toLong(), picture.size)
        assertEquals((cut.single().json / "at").text.toLong(), cut.single().at)
        val refusal = foldgate.session(this, "someone-else:1").until(Connection.Refused).failure
        assertEquals(403, assertIs<FoldgateException.Http>(refusal).status)
    }
}
