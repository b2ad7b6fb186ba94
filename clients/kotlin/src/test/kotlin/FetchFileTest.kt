package foldgate.client

import kotlinx.coroutines.async
import kotlin.test.Test
import kotlin.test.assertEquals

class FetchFileTest {
    @Test
    fun `a file comes from under the gateway's path, with hidden parts and a refreshed token`() = served { server ->
        val foldgate = Foldgate("${server.url}/under") { refresh -> "$refresh" }
        val session = foldgate.session(this, "a|b", hide = setOf(Part.Context))
        val fetched = async { session.fetchFile("/v1/sessions/a|b/files/0f") }
        server.next().answer(401)
        val exchange = server.next()
        assertEquals(listOf("under", "v1", "sessions", "a|b", "files", "0f"), exchange.url.pathSegments)
        assertEquals("hide=context" to "true", exchange.url.query to exchange.token)
        exchange.answer(200, "bytes", "application/octet-stream")
        assertEquals("bytes", fetched.await().decodeToString())
    }

    @Test
    fun `a captive portal's page is not taken for the file`() = served { server ->
        val session = Foldgate(server.url).session(this, "s")
        val fetched = async { runCatching { session.fetchFile("/v1/sessions/s/files/0f") } }
        server.next().answer(200, "<h1>Sign in</h1>", "text/html")
        assertEquals(200, (fetched.await().exceptionOrNull() as FoldgateException.Http).status)
    }
}
