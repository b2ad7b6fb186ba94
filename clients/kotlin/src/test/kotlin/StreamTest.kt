package foldgate.client

import kotlinx.coroutines.CoroutineScope
import kotlinx.coroutines.Job
import kotlinx.coroutines.cancel
import kotlinx.coroutines.job
import okhttp3.OkHttpClient
import java.util.concurrent.TimeUnit
import kotlin.test.Test
import kotlin.test.assertEquals
import kotlin.test.assertFailsWith
import kotlin.test.assertFalse
import kotlin.test.assertNull
import kotlin.test.assertSame
import kotlin.test.assertTrue
import kotlin.time.Duration.Companion.hours
import kotlin.time.Duration.Companion.milliseconds

/** A stream that is being served: what is asked for, what frames do, and when it is let go. */
class StreamTest {
    private val running =
        node("run", 9, "run", """{"state":"running","pendingApprovals":[],"openTurns":[]}""", target = "status")

    @Test
    fun `a session's options and id reach the gateway as they were given`() = served { server ->
        val foldgate = Foldgate("${server.url}/edge/")
        val targets = setOf(NodeTarget.Chat, NodeTarget.State)
        foldgate.session(this, "a|b:c@d/?#%", targets, Watch.ALL, 100.milliseconds, setOf(Part.ToolResults))
            .showIn(this)
        val exchange = server.next()
        assertEquals(listOf("edge", "v1", "sessions", "a|b:c@d/?#%", "stream"), exchange.url.pathSegments)
        assertEquals("targets=chat,state&cadence=100&hide=toolResults&window=all&compress=true", exchange.url.query)
        assertNull(exchange.token)
        for (id in listOf("", ".", "..")) assertFailsWith<IllegalArgumentException> { foldgate.session(this, id) }
    }

    @Test
    fun `unknown frames, comments and other line endings do no harm`() = served { server ->
        val session = Foldgate(server.url).session(this, "s").apply { showIn(this@served) }
        val exchange = server.next().send(snapshot(1, node("a")).replace("\n", "\r\n"))
        exchange.send(": hello\n\nevent: news\nid: other\ndata: not JSON\n\n")
        exchange.send("event:ping\ndata:{\"log\":\"slow\",\ndata: \"unclaimed\":3,\"new\":1}\n\n")
        val state = session.until { unclaimed == 3L }
        assertEquals(Connection.Live to LogHealth("slow"), state.connection to state.log)
        session.reconnect()
        assertEquals("c1", server.next().cursor)
    }

    @Test
    fun `it lets go when nothing collects, and resumes from its cursor`() = served { server ->
        val session = Foldgate(server.url, pingTimeout = 1.hours).session(this, "s")
        val screen = session.showIn(this)
        val first = server.next().send(snapshot(1, node("a")))
        val before = session.until(Connection.Live)
        screen.cancel()
        first.awaitHangUp()
        eventually { session.state.value.connection == Connection.Idle }
        assertSame(before.nodes, session.state.value.nodes)

        session.showIn(this)
        assertEquals("c1", server.next().send(patch(2, append("a", "!"))).cursor)
        session.until { texts == listOf("Hi!") }
    }

    @Test
    fun `it ends with its scope, even while it waits for an answer`() = served { server ->
        val scope = CoroutineScope(Job())
        val session = Foldgate(server.url, pingTimeout = 1.hours).session(scope, "s").apply { showIn(this@served) }
        val exchange = server.next()
        scope.cancel()
        exchange.awaitHangUp()
        scope.coroutineContext.job.join()
        assertNull(session.until(Connection.Idle).failure)
    }

    @Test
    fun `paging back asks for the rows held and those wanted`() = served { server ->
        val session = Foldgate(server.url).session(this, "s", window = 1).apply { showIn(this@served) }
        val first = server.next().send(snapshot(1, node("b", 2), node("c", 3), running, hasEarlier = true))
        session.until { hasEarlier }
        repeat(2) { session.loadEarlier(10) }
        first.awaitHangUp()
        val second = server.next()
        assertEquals("window=12&cursor=c1&compress=true", second.url.query)
        second.send(patch(1, put(node("a", 1))))
        assertEquals(listOf("a", "b", "c"), session.until { rows.size == 3 }.rows.map { it.key })
        session.loadEarlier(Watch.ALL)
        assertEquals("window=all&cursor=c1&compress=true", server.next().url.query)
    }

    @Test
    fun `a label that would be another filter is refused`() = served { server ->
        for (label in listOf("", "a,b")) {
            assertFailsWith<IllegalArgumentException> { Foldgate(server.url).list(this, labels = setOf(label)) }
        }
    }

    @Test
    fun `a list is followed, says when it is incomplete, and pages back`() = served { server ->
        val plain = Foldgate(server.url, compress = false)
        val list = plain.list(this, "a|b:", setOf(RunState.Waiting, RunState.Failed), window = 1)
        list.showIn(this)
        val data = """{"state":"waiting","pendingApprovals":1,"stalled":false,"updatedAt":1790000000000}"""
        val exchange = server.next().send(snapshot(0, node("s", 1, "summary", data, "summaries"), hasEarlier = true))
        assertEquals("/v1/summaries/stream", exchange.url.encodedPath)
        assertEquals("prefix=a|b:&state=waiting,failed&window=1", exchange.url.query)
        exchange.send(ping(""""log":"ok","incomplete":true"""))
        assertEquals(SummaryData(RunState.Waiting, 1, false, 1790000000000), list.until { incomplete }.rows[0].data)
        exchange.send(ping())
        list.until { !incomplete }
        list.loadEarlier(5)
        assertEquals("6", server.next().url.queryParameter("window"))
    }

    @Test
    fun `a running agent that is quiet has stalled, unless its log cannot be read`() = served { server ->
        val session = Foldgate(server.url).session(this, "s", stallAfter = 1.hours).apply { showIn(this@served) }
        val quiet = """"quietMs":3600000,"log""""
        val exchange = server.next().send(snapshot(1, running) + ping("""$quiet:"ok""""))
        session.until { stalled }
        exchange.send(patch(1, put(node("a"))))
        assertTrue(session.until { rows.isNotEmpty() }.stalled)
        exchange.send(patch(2, append("a", "!")))
        assertFalse(session.until { position == 2L }.stalled)
        exchange.send(ping("""$quiet:"unreachable""""))
        assertFalse(session.until { log == LogHealth.Unreachable }.stalled)
        exchange.send(patch(3, put(running.replace("running", "idle"))) + ping("""$quiet:"ok""""))
        assertFalse(session.until { log == LogHealth.Ok }.stalled)
    }

    @Test
    fun `when a stall is due it asks, since the agent may have sent a heartbeat`() = served { server ->
        val foldgate = Foldgate(server.url, pingTimeout = 1.hours)
        val session = foldgate.session(this, "s", stallAfter = 1.hours).apply { showIn(this@served) }
        server.next().send(snapshot(1, running) + ping(""""log":"ok","quietMs":3599990"""))
        val second = server.next()
        assertFalse(session.state.value.stalled)
        second.send(patch(1) + ping(""""log":"ok","quietMs":3600010"""))
        assertNull(session.until { stalled }.failure)
    }

    @Test
    fun `the app's own timeouts do not end a stream`() = served { server ->
        val http = OkHttpClient.Builder().readTimeout(1, TimeUnit.MILLISECONDS).callTimeout(1, TimeUnit.MILLISECONDS)
        val session = Foldgate(server.url, http.build()).session(this, "s").apply { showIn(this@served) }
        val exchange = server.next().send(snapshot(1))
        session.until(Connection.Live)
        // A watch that times out is the clock: it shows that far more than those timeouts has passed.
        val hasty = Foldgate(server.url, pingTimeout = 200.milliseconds).session(this, "t")
        hasty.until { failure is FoldgateException.Timeout }
        exchange.send(patch(2))
        session.until { position == 2L }
    }

    @Test
    fun `more streams than OkHttp or the IO dispatcher would run at once are all live`() = served { server ->
        val foldgate = Foldgate(server.url, pingTimeout = 1.hours)
        val sessions = List(70) { foldgate.session(this, "s$it").apply { showIn(this@served) } }
        repeat(sessions.size) { server.next().send(snapshot(1)) }
        for (session in sessions) session.until(Connection.Live)
    }
}
