package foldgate.client

import kotlinx.coroutines.CoroutineScope
import kotlinx.coroutines.Dispatchers
import kotlinx.coroutines.Job
import kotlinx.coroutines.cancelChildren
import kotlinx.coroutines.delay
import kotlinx.coroutines.flow.collect
import kotlinx.coroutines.flow.first
import kotlinx.coroutines.launch
import kotlinx.coroutines.runBlocking
import kotlinx.coroutines.withTimeout
import kotlinx.coroutines.withTimeoutOrNull
import kotlinx.serialization.json.Json
import kotlinx.serialization.json.JsonElement
import kotlinx.serialization.json.JsonObject
import kotlinx.serialization.json.jsonObject
import kotlinx.serialization.json.jsonPrimitive
import kotlin.test.fail
import kotlin.time.Duration.Companion.minutes

/** Runs a test, and then ends whatever it has launched. */
fun test(body: suspend CoroutineScope.() -> Unit): Unit = runBlocking(Dispatchers.IO) {
    withTimeout(4.minutes) {
        body()
        coroutineContext.cancelChildren()
    }
}

/** Collects the state as a screen would, until the job is cancelled. */
fun Watch.showIn(scope: CoroutineScope): Job = scope.launch { state.collect() }

suspend fun Watch.until(what: String = "", condition: ViewState.() -> Boolean): ViewState =
    withTimeoutOrNull(1.minutes) { state.first { it.condition() } } ?: fail("$what: the view stayed ${state.value}")

suspend fun Watch.until(wanted: Connection): ViewState = until("$wanted") { connection == wanted }

fun parse(text: String): JsonObject = Json.parseToJsonElement(text).jsonObject

operator fun JsonElement.div(name: String): JsonElement = jsonObject.getValue(name)

val JsonElement.text: String get() = jsonPrimitive.content

fun node(
    key: String,
    anchorSeq: Long = 1,
    kind: String = "user",
    data: String = """{"text":"Hi"}""",
    target: String = "chat",
    visibility: String = "visible",
): String = """{"key":"$key","kind":"$kind","id":"1","target":"$target","anchorSeq":$anchorSeq,""" +
    """"location":{},"visibility":"$visibility","data":$data}"""

fun append(key: String, text: String): String = """{"op":"append","key":"$key","path":"/data/text","text":"$text"}"""

fun put(node: String): String = """{"op":"put","node":$node}"""

/** Its cursor is `c` and its position. */
fun snapshot(position: Int, vararg nodes: String, hasEarlier: Boolean = false): String =
    "event: snapshot\nid: c$position\n" +
        """data: {"position":$position,"reason":"open","hasEarlier":$hasEarlier,"nodes":${nodes.toList()}}""" + "\n\n"

fun patch(position: Int, vararg ops: String): String =
    "event: patch\nid: c$position\ndata: {\"position\":$position,\"ops\":${ops.toList()}}\n\n"

fun ping(fields: String = "\"log\":\"ok\""): String = "event: ping\ndata: {$fields}\n\n"

fun end(reason: String): String = "event: end\ndata: {\"reason\":\"$reason\",\"detail\":\"Why\"}\n\n"

val ViewState.texts: List<String> get() = rows.map { (it.data as UserData).text }

/** Waits without collecting, which would connect. */
suspend fun eventually(condition: () -> Boolean): Unit = withTimeout(1.minutes) { while (!condition()) delay(5) }
