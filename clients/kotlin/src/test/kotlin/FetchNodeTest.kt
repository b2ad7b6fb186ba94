package foldgate.client

import kotlinx.coroutines.async
import kotlinx.coroutines.launch
import kotlin.test.Test
import kotlin.test.assertEquals
import kotlin.test.assertIs

class FetchNodeTest {
    @Test
    fun `a large node comes whole, with the session's hidden parts and a refreshed token`() = served { server ->
        val session = Foldgate(server.url) { refresh -> "$refresh" }.session(this, "a|b", hide = setOf(Part.Context))
        val fetched = async { session.fetchNode("tool:a%2F") }
        server.next().answer(401)
        val exchange = server.next()
        assertEquals(listOf("v1", "sessions", "a|b", "nodes", "tool:a%2F"), exchange.url.pathSegments)
        assertEquals("hide=context" to "true", exchange.url.query to exchange.token)
        val text = "🌊".repeat(500_000)
        exchange.answer(200, node("tool:a%2F", data = """{"text":"$text"}"""), "application/json")
        assertEquals(UserData(text), fetched.await().data)
    }

    @Test
    fun `a failure is thrown with its cause`() = served { server ->
        val session = Foldgate(server.url) { "token" }.session(this, "s")
        suspend fun failure(answer: suspend () -> Unit): Throwable? =
            async { runCatching { session.fetchNode("k") } }.also { answer() }.await().exceptionOrNull()
        assertEquals("HTTP 404: Why", failure { server.next().answer(404) }?.message)
        assertEquals("HTTP 401: Why", failure { repeat(2) { server.next().answer(401) } }?.message)
        assertIs<FoldgateException.BadFrame>(failure { server.next().answer(200, "{}", "application/json") })
    }

    @Test
    fun `cancelling it closes its connection`() = served { server ->
        val fetching = launch { Foldgate(server.url).session(this@served, "s").fetchNode("k") }
        val exchange = server.next()
        fetching.cancel()
        exchange.awaitHangUp()
    }
}
