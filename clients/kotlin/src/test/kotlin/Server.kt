package foldgate.client

import kotlinx.coroutines.CoroutineScope
import kotlinx.coroutines.channels.Channel
import kotlinx.coroutines.withTimeoutOrNull
import okhttp3.HttpUrl
import okhttp3.HttpUrl.Companion.toHttpUrl
import java.io.Closeable
import java.net.InetAddress
import java.net.ServerSocket
import java.net.Socket
import java.util.concurrent.CopyOnWriteArrayList
import kotlin.concurrent.thread
import kotlin.test.assertEquals
import kotlin.test.fail
import kotlin.time.Duration.Companion.minutes

fun served(body: suspend CoroutineScope.(Server) -> Unit): Unit = Server().use { server -> test { body(server) } }

/** Stands in for a gateway on a loopback port. The test answers each request itself. */
class Server : Closeable {
    private val listener = ServerSocket(0, 200, InetAddress.getByName("127.0.0.1"))
    private val sockets = CopyOnWriteArrayList<Socket>()
    private val waiting = Channel<Exchange>(Channel.UNLIMITED)
    val url = "http://127.0.0.1:${listener.localPort}"

    init {
        thread(isDaemon = true) {
            generateSequence { runCatching { listener.accept() }.getOrNull() }.forEach { socket ->
                sockets += socket
                // A client may give a connection up before it has asked anything.
                runCatching { waiting.trySend(Exchange(socket)) }
            }
        }
    }

    suspend fun next(): Exchange = withTimeoutOrNull(1.minutes) { waiting.receive() } ?: fail("No request came")

    override fun close() {
        listener.close()
        sockets.forEach(Socket::close)
    }
}

class Exchange(private val socket: Socket) {
    private val input = socket.apply { soTimeout = 60_000 }.getInputStream().bufferedReader()
    private val head = input.lineSequence().takeWhile { it.isNotEmpty() }.toList()
    private var begun = false
    val url: HttpUrl = "http://127.0.0.1${head.first().split(' ')[1]}".toHttpUrl()
    val cursor: String? = url.queryParameter("cursor")
    val token: String? = head.find { it.startsWith("Authorization: Bearer ") }?.substringAfterLast(' ')

    /** Streams [text] in HTTP chunks of [chunkSize] bytes, each of which is one read for the client. */
    fun send(text: String, chunkSize: Int = Int.MAX_VALUE): Exchange = apply {
        val output = socket.getOutputStream().buffered()
        if (!begun) output.write(head(200, "text/event-stream", "Transfer-Encoding: chunked"))
        begun = true
        val bytes = text.toByteArray().asList()
        for (chunk in bytes.chunked(minOf(chunkSize, bytes.size))) {
            output.write("${chunk.size.toString(16)}\r\n".toByteArray() + chunk + "\r\n".toByteArray())
        }
        output.flush()
    }

    fun answer(status: Int, body: String = """{"detail":"Why"}""", type: String = "application/problem+json") {
        val bytes = body.toByteArray()
        socket.getOutputStream().write(head(status, type, "Content-Length: ${bytes.size}") + bytes)
        close()
    }

    fun close(): Unit = socket.close()

    fun awaitHangUp(): Unit = assertEquals(-1, input.read())

    private fun head(status: Int, type: String, length: String): ByteArray =
        "HTTP/1.1 $status -\r\nContent-Type: $type\r\nConnection: close\r\n$length\r\n\r\n".toByteArray()
}
