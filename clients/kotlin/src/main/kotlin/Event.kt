package foldgate.client

import okio.BufferedSource

/** One server-sent event. One that has no `data` may still have a `retry`. */
internal data class Event(
    val name: String? = null,
    val id: String? = null,
    val data: String? = null,
    val retryMs: Long? = null,
)

/** Reads up to a blank line. Throws if the stream ends first, so an event that was cut short is never seen. */
internal fun BufferedSource.readEvent(): Event {
    var event = Event()
    while (true) {
        val line = readUtf8LineStrict()
        if (line.isEmpty()) return event
        val value = line.substringAfter(':', "").removePrefix(" ")
        event = when (line.substringBefore(':')) {
            "event" -> event.copy(name = value)
            "id" -> event.copy(id = value)
            "data" -> event.copy(data = event.data?.let { "$it\n$value" } ?: value)
            "retry" -> event.copy(retryMs = value.toLongOrNull())
            else -> event
        }
    }
}
