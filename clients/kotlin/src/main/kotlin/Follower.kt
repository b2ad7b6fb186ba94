package foldgate.client

import kotlinx.coroutines.CoroutineScope
import kotlinx.coroutines.Dispatchers
import kotlinx.coroutines.delay
import kotlinx.coroutines.flow.MutableStateFlow
import kotlinx.coroutines.flow.StateFlow
import kotlinx.coroutines.flow.asStateFlow
import kotlinx.coroutines.flow.collectLatest
import kotlinx.coroutines.flow.combine
import kotlinx.coroutines.flow.distinctUntilChanged
import kotlinx.coroutines.flow.map
import kotlinx.coroutines.flow.update
import kotlinx.coroutines.launch
import okhttp3.HttpUrl
import kotlin.random.Random
import kotlin.time.Duration

/** Keeps one stream open while its state is collected, and decides when to try again. */
internal class Follower(
    scope: CoroutineScope,
    private val transport: Transport,
    private val stream: HttpUrl,
    window: Int,
    stallAfter: Duration,
) : Watch {
    /** What the app has asked for. Any change to it opens a new connection. */
    private data class Wish(val window: Int, val reconnects: Int = 0)

    private val wish = MutableStateFlow(Wish(window))
    private val view = MutableStateFlow(ViewState())
    private val reader = FrameReader(view, stallAfter, ::reconnect)

    /** Whether the token is known to be bad, and no new one has worked yet. */
    private var refresh = false

    override val state: StateFlow<ViewState> = view.asStateFlow()

    init {
        val collected = view.subscriptionCount.map { it > 0 }.distinctUntilChanged()
        scope.launch(Dispatchers.Default) {
            // This waits for one connection to stop before it starts the next, so their frames never mix.
            combine(collected, wish, ::Pair).collectLatest { (collected, wish) ->
                if (collected) follow(wish.window) else view.update { it.copy(connection = Connection.Idle) }
            }
        }.invokeOnCompletion { view.update { it.copy(connection = Connection.Idle) } }
    }

    override fun loadEarlier(count: Int) {
        val now = view.value
        if (!now.hasEarlier || count <= 0) return
        val window = minOf(now.nodes.count { it.isWindowed }.toLong() + count, Watch.ALL.toLong()).toInt()
        wish.update { it.copy(window = maxOf(it.window, window)) }
    }

    override fun reconnect() = wish.update { it.copy(reconnects = it.reconnects + 1) }

    private suspend fun follow(window: Int) {
        var failures = 0
        while (true) {
            view.update { it.copy(connection = Connection.Connecting) }
            var retryMs = 0L
            val failure = try {
                transport.stream(url(window), refresh) { source ->
                    reader.read(source) { event ->
                        retryMs = event.retryMs ?: retryMs
                        // A gateway that turns a stream away says 200 too. It pings only one that it serves.
                        if (event.name == "ping") {
                            failures = 0
                            refresh = false
                        }
                    }
                }
            } catch (failure: FoldgateException) {
                failure
            }
            val renew = !refresh && transport.wantsNewToken(failure)
            val refused = failure.isFinal && !renew
            refresh = refresh || renew
            view.update {
                it.copy(connection = if (refused) Connection.Refused else Connection.Retrying, failure = failure)
            }
            if (refused) return
            delay(maxOf(retryMs, backoffMs(failures++)))
        }
    }

    private fun url(window: Int): HttpUrl = stream.newBuilder()
        .addQueryParameter("window", if (window == Watch.ALL) "all" else "$window")
        .apply { reader.cursor?.let { addQueryParameter("cursor", it) } }
        .build()
}

/** Whether the same request would get the same answer. */
private val FoldgateException.isFinal: Boolean
    get() = when (this) {
        is FoldgateException.Http -> status in 400..499 && status != 408 && status != 429
        is FoldgateException.Ended -> reason == EndReason.Forbidden || reason == EndReason.Invalid
        else -> false
    }

/** Doubles from 250 ms to 8 s, and adds up to as much again so that clients don't all return together. */
internal fun backoffMs(failures: Int): Long {
    val least = 250L shl minOf(failures, 5)
    return least + Random.nextLong(least)
}
