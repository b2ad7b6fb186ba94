package foldgate.client

import kotlinx.coroutines.CoroutineStart
import kotlinx.coroutines.Dispatchers
import kotlinx.coroutines.awaitCancellation
import kotlinx.coroutines.currentCoroutineContext
import kotlinx.coroutines.ensureActive
import kotlinx.coroutines.job
import kotlinx.coroutines.launch
import kotlinx.coroutines.withContext
import kotlinx.coroutines.withTimeout
import kotlinx.serialization.json.JsonObject
import okhttp3.Call
import okhttp3.ConnectionPool
import okhttp3.HttpUrl
import okhttp3.OkHttpClient
import okhttp3.Request
import okhttp3.Response
import okhttp3.ResponseBody
import okio.BufferedSource
import java.io.InterruptedIOException
import java.util.concurrent.TimeUnit
import kotlin.time.Duration

/** Makes requests with a token. Whatever goes wrong is thrown as a [FoldgateException]. */
internal class Transport(
    private val http: OkHttpClient,
    private val pingTimeout: Duration,
    private val compress: Boolean,
    private val token: (suspend (refresh: Boolean) -> String?)?,
) {
    init {
        require(pingTimeout.inWholeMilliseconds in 1..Int.MAX_VALUE) { "pingTimeout must be from 1 ms to 24 days" }
    }

    /** Whether asking again with a new token could help. */
    fun wantsNewToken(failure: FoldgateException): Boolean = when (failure) {
        is FoldgateException.Http -> failure.status == 401 && token != null
        is FoldgateException.Ended -> failure.reason == EndReason.TokenExpired
        else -> false
    }

    suspend fun <T> stream(url: HttpUrl, refresh: Boolean, read: suspend (BufferedSource) -> T): T {
        val streaming = http.newBuilder()
            .readTimeout(pingTimeout.inWholeMilliseconds, TimeUnit.MILLISECONDS)
            .callTimeout(0, TimeUnit.MILLISECONDS)
            // A pooled connection may be the very one that died, or may have died while the app slept.
            .connectionPool(ConnectionPool(0, 1, TimeUnit.SECONDS))
            .build()
        // OkHttp itself offers gzip, and decodes it.
        val asked = if (compress) url.newBuilder().addQueryParameter("compress", "true").build() else url
        return get(streaming, asked, "text/event-stream", refresh) { read(it.source()) }
    }

    suspend fun fetchNode(url: HttpUrl): Node = fetch(url, "application/json") { body ->
        decoding { Node(json.decodeFromString(JsonObject.serializer(), body.string())) }
    }

    suspend fun fetchFile(url: HttpUrl): ByteArray =
        fetch(url, "image/*, audio/*, video/*, application/octet-stream") { it.bytes() }

    private suspend fun <T> fetch(url: HttpUrl, type: String, read: suspend (ResponseBody) -> T): T = try {
        get(http, url, type, refresh = false, read)
    } catch (failure: FoldgateException) {
        if (wantsNewToken(failure)) get(http, url, type, refresh = true, read) else throw failure
    }

    private suspend fun <T> get(
        client: OkHttpClient,
        url: HttpUrl,
        type: String,
        refresh: Boolean,
        read: suspend (ResponseBody) -> T,
    ): T {
        val request = Request.Builder().url(url).header("Accept", type)
        bearer(refresh)?.let { request.header("Authorization", "Bearer $it") }
        return client.newCall(request.build()).executeCancellably { read(it.bodyOf(type)) }
    }

    private suspend fun bearer(refresh: Boolean): String? = try {
        val bearer = withContext(Dispatchers.IO) { withTimeout(pingTimeout) { token?.invoke(refresh) } }
        // OkHttp's own check would quote the token in its message.
        require(bearer.orEmpty().all { it in '!'..'~' }) { "The token has a space, a line break or non-ASCII text" }
        bearer?.ifEmpty { null }
    } catch (error: Exception) {
        // A timeout is a CancellationException too, so the type doesn't tell whether the caller has gone.
        currentCoroutineContext().ensureActive()
        throw FoldgateException.Token(error)
    }
}

/**
 * Blocks a thread of its own. OkHttp's `enqueue` would run only five calls to a host, and [Dispatchers.IO] itself has
 * 64 threads for the whole app, whereas a limited view of it brings its own.
 */
private suspend fun <T> Call.executeCancellably(read: suspend (Response) -> T): T =
    withContext(Dispatchers.IO.limitedParallelism(1)) {
        val reading = coroutineContext.job
        // Only cancelling the call wakes a thread that waits on its socket.
        val canceller = launch(Dispatchers.Unconfined, CoroutineStart.UNDISPATCHED) {
            try {
                awaitCancellation()
            } finally {
                if (reading.isCancelled) this@executeCancellably.cancel()
            }
        }
        try {
            execute().use { read(it) }
        } catch (error: Exception) {
            ensureActive()
            throw when (error) {
                is FoldgateException -> error
                is InterruptedIOException -> FoldgateException.Timeout(error)
                else -> FoldgateException.Network(error)
            }
        } finally {
            canceller.cancel()
        }
    }

/** [type] is as in an `Accept` header. */
private fun Response.bodyOf(type: String): ResponseBody {
    if (code != 200) throw FoldgateException.Http(code, problemDetail())
    // A captive portal answers 200 with a page of its own.
    val given = header("Content-Type").orEmpty()
    return body?.takeIf { type.split(", ").any { given.startsWith(it.removeSuffix("*"), ignoreCase = true) } }
        ?: throw FoldgateException.Http(code, "Expected $type, but got \"$given\"")
}

private fun Response.problemDetail(): String? =
    runCatching { json.decodeFromString(Problem.serializer(), peekBody(65_536).string()).detail }.getOrNull()
