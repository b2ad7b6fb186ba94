package foldgate.client

import kotlinx.serialization.KSerializer
import kotlinx.serialization.json.JsonElement

/** What a node holds. Later versions add kinds, so give a `when` over it an `else`. */
public sealed interface NodeData

/** The data of a plugin's kind or a newer gateway's, or data of a shape that can't be read. Show the node's label. */
public data class UnknownData(val json: JsonElement) : NodeData

internal val kinds: Map<String, KSerializer<out NodeData>> = mapOf(
    "user" to UserData.serializer(),
    "context" to ContextData.serializer(),
    "assistant" to AssistantData.serializer(),
    "tool" to ToolData.serializer(),
    "approval" to ApprovalData.serializer(),
    "plan" to PlanData.serializer(),
    "subagent" to SubagentData.serializer(),
    "workflow" to WorkflowData.serializer(),
    "command" to CommandData.serializer(),
    "compaction" to CompactionData.serializer(),
    "retry" to RetryData.serializer(),
    "turn" to TurnData.serializer(),
    "notice" to NoticeData.serializer(),
    "custom" to CustomData.serializer(),
    "run" to RunData.serializer(),
    "composer" to ComposerData.serializer(),
    "session" to SessionData.serializer(),
    "tools" to ToolsData.serializer(),
    "message" to MessageData.serializer(),
    "usage" to UsageData.serializer(),
    "state" to StateData.serializer(),
    "summary" to SummaryData.serializer(),
)

internal fun decodeData(kind: String, data: JsonElement): NodeData = try {
    kinds[kind]?.let { json.decodeFromJsonElement(it, data) } ?: UnknownData(data)
} catch (_: IllegalArgumentException) {
    // Refusing the frame would bring the same node again in a snapshot, and one row would cost the whole view.
    UnknownData(data)
}
