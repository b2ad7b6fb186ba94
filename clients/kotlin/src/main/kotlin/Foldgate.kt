package foldgate.client

import kotlinx.coroutines.CoroutineScope
import okhttp3.HttpUrl
import okhttp3.HttpUrl.Companion.toHttpUrl
import okhttp3.OkHttpClient
import kotlin.time.Duration
import kotlin.time.Duration.Companion.seconds

/**
 * A gateway's client. Make one for the app.
 *
 * @param gateway The gateway's address. It may have a path.
 * @param http The app's own client, for its certificates and interceptors. Its read and call timeouts don't apply to
 *   streams. An interceptor that reads whole bodies, as a logging one may, holds a stream back for ever.
 * @param pingTimeout How long a silent connection is trusted. Keep it over twice the gateway's `ping-interval`.
 * @param compress Asks for streams in gzip. Turn it off behind a proxy that holds those back.
 * @param token Gives the bearer token before each request, within [pingTimeout] and off the main thread. `refresh` is
 *   true when the last one expired or was refused.
 */
public class Foldgate(
    gateway: String,
    http: OkHttpClient = OkHttpClient(),
    pingTimeout: Duration = 40.seconds,
    compress: Boolean = true,
    token: (suspend (refresh: Boolean) -> String?)? = null,
) {
    private val base = gateway.toHttpUrl()
    private val transport = Transport(http, pingTimeout, compress, token)

    /**
     * A live view of one session, which lasts as long as [scope].
     *
     * @param targets The projections to hold. By default, those of `chat` and `status` that the token allows.
     * @param window How many of the newest chat nodes to start with, or [Watch.ALL].
     * @param cadence The least time between frames of streamed text. The gateway's default is 33 ms.
     * @param hide Parts for the gateway to leave out.
     * @param stallAfter How long a running agent may write nothing before it counts as stalled.
     */
    public fun session(
        scope: CoroutineScope,
        id: String,
        targets: Set<NodeTarget> = emptySet(),
        window: Int = 50,
        cadence: Duration? = null,
        hide: Set<Part> = emptySet(),
        stallAfter: Duration = 60.seconds,
    ): Session {
        val hidden = hide.map { it.name }
        val stream = route("sessions", id, "stream")
            .with("targets", targets.map { it.name })
            .with("cadence", listOfNotNull(cadence?.inWholeMilliseconds))
            .with("hide", hidden)
        return Session(Follower(scope, transport, stream, window, stallAfter), transport) { kind, name ->
            route("sessions", id, kind, name).with("hide", hidden)
        }
    }

    /**
     * A live list of sessions, which lasts as long as [scope]. Its nodes hold [SummaryData], and the newest is last.
     * A gateway with no index refuses it with 404.
     *
     * @param prefix Only ids that start with it. It ends in `:`. By default, all that the token may read.
     * @param states Only sessions in one of these states. By default, any.
     * @param window How many of the newest to start with, or [Watch.ALL].
     * @param labels Only sessions that have all of these, and none of those that begin with `-`.
     * @param search Only sessions whose titles have each of its words, whatever the case or accents.
     * @param stalled Adds the state `stalled` to [states], so that with no others, only stalled sessions show.
     * @throws IllegalArgumentException if a label is empty or has a comma.
     */
    public fun list(
        scope: CoroutineScope,
        prefix: String? = null,
        states: Set<RunState> = emptySet(),
        window: Int = 50,
        labels: Set<String> = emptySet(),
        search: String = "",
        stalled: Boolean = false,
    ): Watch {
        for (label in labels) {
            // A comma would make two labels of one.
            require(label.isNotEmpty() && ',' !in label) { "A label is not empty and has no comma, unlike \"$label\"" }
        }
        val stream = route("summaries", "stream")
            .with("prefix", listOfNotNull(prefix?.ifEmpty { null }))
            .with("state", states.map { it.name } + listOfNotNull("stalled".takeIf { stalled }))
            .with("label", labels.toList())
            .with("q", listOfNotNull(search.ifEmpty { null }))
        return Follower(scope, transport, stream, window, stallAfter = Duration.INFINITE)
    }

    private fun route(vararg segments: String): HttpUrl {
        val url = base.newBuilder().addPathSegment("v1")
        for (segment in segments) {
            // A URL drops these, and would then name another route.
            require(segment !in setOf("", ".", "..")) { "\"$segment\" can't be an id or a key in a URL" }
            url.addPathSegment(segment)
        }
        return url.build()
    }

    private fun HttpUrl.with(name: String, values: List<Any>): HttpUrl =
        if (values.isEmpty()) this else newBuilder().addQueryParameter(name, values.joinToString(",")).build()
}
