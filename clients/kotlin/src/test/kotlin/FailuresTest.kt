package foldgate.client

import kotlinx.coroutines.CancellationException
import kotlinx.coroutines.awaitCancellation
import kotlinx.coroutines.channels.Channel
import java.util.concurrent.CopyOnWriteArrayList
import kotlin.test.Test
import kotlin.test.assertEquals
import kotlin.test.assertFalse
import kotlin.test.assertIs
import kotlin.test.assertNull
import kotlin.test.assertTrue
import kotlin.time.Duration.Companion.milliseconds
import kotlin.time.Duration.Companion.seconds
import kotlin.time.TimeSource

/** A stream that is lost or refused: the cause that is given, and what is asked next. */
class FailuresTest {
    private val asked = CopyOnWriteArrayList<Boolean>()

    private fun Server.withTokens() = Foldgate(url) { refresh -> "t${asked.size}".also { asked += refresh } }

    @Test
    fun `a frame that was cut short is dropped, and the cause stays until it is live again`() = served { server ->
        val session = Foldgate(server.url).session(this, "s").apply { showIn(this@served) }
        server.next().send(snapshot(1, node("a")) + patch(2, append("a", "!")).dropLast(1)).close()
        val second = server.next()
        assertEquals("c1" to listOf("Hi"), second.cursor to session.state.value.texts)
        assertIs<FoldgateException.Network>(session.until(Connection.Connecting).failure)
        second.send(patch(2, append("a", "!")))
        val state = session.until(Connection.Live)
        assertEquals(null to listOf("Hi!"), state.failure to state.texts)
    }

    @Test
    fun `a patch that does not fit changes nothing, and a snapshot is asked for`() = served { server ->
        val session = Foldgate(server.url).session(this, "s").apply { showIn(this@served) }
        var exchange = server.next()
        for (bad in listOf(patch(2, append("a", "!"), append("missing", "!")), patch(2, "{"))) {
            exchange.send(snapshot(1, node("a")) + ping() + bad + patch(3, append("a", "?")))
            exchange = server.next()
            val state = session.state.value
            assertNull(exchange.cursor)
            assertEquals(1L to listOf("Hi"), state.position to state.texts)
            assertIs<FoldgateException.BadFrame>(state.failure)
        }
    }

    @Test
    fun `a silent connection is given up`() = served { server ->
        val session = Foldgate(server.url, pingTimeout = 2.seconds).session(this, "s").apply { showIn(this@served) }
        server.next().send(snapshot(1)).awaitHangUp()
        assertEquals("c1", server.next().cursor)
        assertIs<FoldgateException.Timeout>(session.state.value.failure)
    }

    @Test
    fun `it waits at least as long as the gateway asks`() = served { server ->
        val session = Foldgate(server.url).session(this, "s").apply { showIn(this@served) }
        val first = server.next()
        val sent = TimeSource.Monotonic.markNow()
        first.send("retry: 1000\n\n" + end("resting"))
        server.next()
        assertTrue(sent.elapsedNow() >= 1.seconds)
        val failure = assertIs<FoldgateException.Ended>(session.state.value.failure)
        assertEquals(EndReason("resting") to "Why", failure.reason to failure.detail)
    }

    @Test
    fun `waits grow, are random, and have a ceiling`() {
        for ((failures, least) in listOf(0 to 250L, 1 to 500L, 5 to 8000L, 1000 to 8000L)) {
            val waits = List(100) { backoffMs(failures) }
            assertTrue(waits.all { it in least..<2 * least } && waits.toSet().size > 20, "$waits")
        }
    }

    @Test
    fun `a busy gateway, a proxy's page and a captive portal are tried again`() = served { server ->
        val answers = listOf(
            Triple(429, "application/problem+json", "HTTP 429: Why"),
            Triple(502, "text/html", "HTTP 502"),
            Triple(200, "text/html", "HTTP 200: Expected text/event-stream, but got \"text/html\""),
        )
        val session = Foldgate(server.url).session(this, "s").apply { showIn(this@served) }
        var exchange = server.next()
        for ((status, type, message) in answers) {
            exchange.answer(status, if (type == "text/html") "<html>" else """{"detail":"Why"}""", type)
            exchange = server.next()
            assertEquals(message, session.state.value.failure?.message)
        }
    }

    @Test
    fun `a refusal gives its cause, and lasts until it is told to reconnect`() = served { server ->
        val session = server.withTokens().session(this, "s").apply { showIn(this@served) }
        server.next().answer(403)
        val failure = assertIs<FoldgateException.Http>(session.until(Connection.Refused).failure)
        assertEquals(403 to "Why", failure.status to failure.detail)
        session.reconnect()
        assertEquals("t1", server.next().send(snapshot(1)).token)
        assertNull(session.until(Connection.Live).failure)
    }

    @Test
    fun `a token is refreshed each time that it expires or is refused, but not twice running`() = served { server ->
        val session = server.withTokens().session(this, "s").apply { showIn(this@served) }
        server.next().answer(401)
        server.next().send(snapshot(1) + ping() + end("draining"))
        server.next().send(patch(1) + ping() + end("token-expired"))
        server.next().answer(401)
        session.until(Connection.Refused)
        assertEquals(listOf(false, true, false, true), asked)
    }

    @Test
    fun `with no token callback a 401 is a refusal`() = served { server ->
        val session = Foldgate(server.url).session(this, "s").apply { showIn(this@served) }
        server.next().answer(401)
        assertEquals("HTTP 401: Why", session.until(Connection.Refused).failure?.message)
    }

    @Test
    fun `a token callback that throws or gives no token is tried again, and is never quoted`() = served { server ->
        val answers = Channel<() -> String>()
        val session = Foldgate(server.url) { answers.receive()() }.session(this, "s").apply { showIn(this@served) }
        for (answer in listOf({ error("Offline") }, { throw CancellationException("Gave up") }, { "secret\n" })) {
            val before = session.state.value.failure
            answers.send(answer)
            val failure = assertIs<FoldgateException.Token>(session.until { failure !== before }.failure)
            assertFalse("secret" in failure.stackTraceToString())
        }
        answers.send { "good" }
        assertEquals("good", server.next().token)
    }

    @Test
    fun `a token callback that hangs is given up`() = served { server ->
        val session = Foldgate(server.url, pingTimeout = 50.milliseconds) { awaitCancellation() }.session(this, "s")
        assertIs<FoldgateException.Token>(session.until(Connection.Retrying).failure)
    }
}
