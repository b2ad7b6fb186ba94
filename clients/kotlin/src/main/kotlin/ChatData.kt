// The data of the `chat` target. docs/nodes.md in the Foldgate repository explains each field.
package foldgate.client

import kotlinx.serialization.Serializable
import kotlinx.serialization.json.JsonElement

/** A prompt. [steering] marks one that the agent took in the middle of a turn. */
@Serializable
public data class UserData(
    val text: String,
    val attachments: List<Attachment> = emptyList(),
    val steering: Boolean = false,
    val name: String? = null,
    val metadata: JsonElement? = null,
    val versions: VersionLists? = null,
) : NodeData

/** A prompt's edits, and the different things that have followed it. Each is present only with two or more. */
@Serializable
public data class VersionLists(val prompt: VersionList? = null, val answer: VersionList? = null)

/** [ids] are oldest first, and [shown] is an index among them. Ask the agent's own backend to switch to another. */
@Serializable
public data class VersionList(val ids: List<String>, val shown: Long)

/** Text that reached the model without a person typing it. */
@Serializable
public data class ContextData(val text: String, val source: String, val name: String? = null) : NodeData

/** A reply. Its tool calls are nodes of their own. */
@Serializable
public data class AssistantData(
    val status: AssistantStatus,
    val blocks: List<Block>,
    val usage: Usage? = null,
    val name: String? = null,
) : NodeData

/** Counts of tokens. [inputTokens] leaves out cached ones. */
@Serializable
public data class Usage(
    val inputTokens: Long,
    val outputTokens: Long,
    val cacheReadTokens: Long,
    val cacheWriteTokens: Long,
    val reasoningTokens: Long,
)

/** A tool call. [arguments] is the model's raw text, which streams and may not be valid JSON. */
@Serializable
public data class ToolData(
    val callId: String,
    val name: String,
    val arguments: String,
    val status: ToolStatus,
    val subCalls: List<ToolData>,
    val title: String? = null,
    val result: ToolResult? = null,
    val error: String? = null,
) : NodeData

@Serializable
public data class ToolResult(
    val text: String,
    val attachments: List<Attachment> = emptyList(),
    val meta: JsonElement? = null,
)

/** A question for a person. Answer it at the agent's own backend, with the node's id. */
@Serializable
public data class ApprovalData(
    val status: ApprovalStatus,
    val callId: String? = null,
    val toolName: String? = null,
    val reason: String? = null,
    val responseSchema: JsonElement? = null,
    val details: JsonElement? = null,
    val expiresAt: String? = null,
    val options: List<ApprovalOption> = emptyList(),
    val by: String? = null,
    val answer: String? = null,
) : NodeData

/** An answer to choose. [kind] is `allow-once`, `allow-always`, `reject-once` or `reject-always`. */
@Serializable
public data class ApprovalOption(val id: String, val name: String, val kind: String)

/** A turn's plan, which is updated in place. */
@Serializable
public data class PlanData(val items: List<PlanItem>) : NodeData

@Serializable
public data class PlanItem(val text: String, val status: PlanStatus)

/** An agent that this one started. [sessionId] names the session that holds its own log. */
@Serializable
public data class SubagentData(
    val name: String,
    val status: WorkStatus,
    val sessionId: String? = null,
    val callId: String? = null,
    val error: String? = null,
    val errorCode: String? = null,
) : NodeData

@Serializable
public data class WorkflowData(val name: String, val status: WorkStatus, val members: List<WorkflowMember>) : NodeData

@Serializable
public data class WorkflowMember(
    val number: Long,
    val label: String,
    val status: WorkStatus,
    val phase: String? = null,
    val sessionId: String? = null,
)

/** A slash command. */
@Serializable
public data class CommandData(val name: String, val args: String, val status: CommandStatus, val text: String? = null) :
    NodeData

/** From here on the model sees [summary] in place of earlier messages. */
@Serializable
public data class CompactionData(val summary: String) : NodeData

/** Another attempt at a model request that failed. */
@Serializable
public data class RetryData(val attempt: Long, val status: RetryStatus, val message: String) : NodeData

/** The footer of a turn. */
@Serializable
public data class TurnData(
    val reason: TurnOutcome,
    val usage: Usage? = null,
    val ttftMs: Long? = null,
    val tokensPerSecond: Double? = null,
    val metadata: JsonElement? = null,
    val model: String? = null,
) : NodeData

/** Something that the reader should know, such as an error or a gap in the log. */
@Serializable
public data class NoticeData(
    val code: NoticeCode,
    val text: String,
    val errorCode: String? = null,
    val from: Long? = null,
    val to: Long? = null,
    val writer: String? = null,
    val count: Long? = null,
) : NodeData

/** A value of the producer's own. */
@Serializable
public data class CustomData(val name: String, val value: JsonElement, val rejectedPatches: Long? = null) : NodeData
