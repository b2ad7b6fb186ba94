package foldgate.client

import kotlinx.coroutines.CoroutineScope
import kotlinx.coroutines.Dispatchers
import kotlinx.coroutines.Job
import kotlinx.coroutines.coroutineScope
import kotlinx.coroutines.delay
import kotlinx.coroutines.flow.MutableStateFlow
import kotlinx.coroutines.isActive
import kotlinx.coroutines.launch
import okio.BufferedSource
import kotlin.coroutines.cancellation.CancellationException
import kotlin.time.Duration
import kotlin.time.Duration.Companion.milliseconds

/** Applies the frames of one connection after another to [view]. */
internal class FrameReader(
    private val view: MutableStateFlow<ViewState>,
    private val stallAfter: Duration,
    private val reconnect: () -> Unit,
) {
    /** Where the next connection resumes. */
    var cursor: String? = null
        private set

    private var stallTimer: Job? = null

    /** Reads until the stream is lost, and throws the cause. [onEvent] sees each event before it is applied. */
    suspend fun read(source: BufferedSource, onEvent: (Event) -> Unit): Nothing = coroutineScope {
        while (isActive) {
            val event = source.readEvent()
            onEvent(event)
            val data = event.data ?: continue
            decoding {
                when (event.name) {
                    "snapshot" -> change(event.id) {
                        val snapshot = json.decodeFromString(Snapshot.serializer(), data)
                        copy(snapshot.position, snapshot.hasEarlier, held = held.after(snapshot))
                    }

                    "patch" -> change(event.id) {
                        val patch = json.decodeFromString(Patch.serializer(), data)
                        copy(patch.position, patch.hasEarlier ?: hasEarlier, held = held.after(patch))
                    }

                    "ping" -> note(json.decodeFromString(Ping.serializer(), data))

                    "end" -> with(json.decodeFromString(End.serializer(), data)) {
                        throw FoldgateException.Ended(reason, detail)
                    }
                }
            }
        }
        throw CancellationException()
    }

    private fun CoroutineScope.change(id: String?, next: ViewState.() -> ViewState) {
        // If the frame doesn't apply, the next connection goes without a cursor.
        cursor = null
        val before = view.value
        val after = before.next().copy(connection = Connection.Live, failure = null)
        cursor = id
        // A resume that brings no new events is no sign of life.
        if (after.position == before.position) view.value = after else publish(after, quiet = Duration.ZERO)
    }

    private fun CoroutineScope.note(ping: Ping) {
        val after = view.value.copy(log = ping.log, incomplete = ping.incomplete, unclaimed = ping.unclaimed)
        publish(after, ping.quietMs?.milliseconds)
    }

    /** Publishes [state], whose log has been [quiet] for that long. */
    private fun CoroutineScope.publish(state: ViewState, quiet: Duration?) {
        stallTimer?.cancel()
        // The silence of a log that can't be read says nothing about the agent.
        val canStall = quiet != null && state.log == LogHealth.Ok && state.run?.state == RunState.Running
        view.value = state.copy(stalled = canStall && quiet >= stallAfter)
        if (!canStall || quiet >= stallAfter) return
        // Silence proves no stall, since a heartbeat causes no frame. A new connection brings a ping at once.
        stallTimer = launch(Dispatchers.Default) {
            delay(stallAfter - quiet)
            reconnect()
        }
    }
}
