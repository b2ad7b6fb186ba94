// The data of every target but `chat`. docs/nodes.md and docs/lists.md in the Foldgate repository explain each field.
package foldgate.client

import kotlinx.serialization.Serializable
import kotlinx.serialization.json.JsonElement

/** What the agent is doing. [pendingApprovals] has all that wait, whatever the window. [openTurns] is oldest first. */
@Serializable
public data class RunData(
    val state: RunState,
    val pendingApprovals: List<PendingApproval>,
    val turn: Long? = null,
    val step: Long? = null,
    val openTurns: List<OpenTurn>,
) : NodeData

/** A run that is open. A backend can stop it alone by its [writer]. */
@Serializable
public data class OpenTurn(val turn: Long, val writer: String? = null, val name: String? = null)

/** An [ApprovalData], with the id to answer it with. */
@Serializable
public data class PendingApproval(
    val id: String,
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
)

/** Whether a prompt can be sent, and those that wait their turn. */
@Serializable
public data class ComposerData(val mode: ComposerMode, val queued: List<Queued>) : NodeData

@Serializable
public data class Queued(val id: String, val text: String, val steering: Boolean = false)

/** The session's title and settings. [labels] is sorted, and [meta] is the application's own. */
@Serializable
public data class SessionData(
    val title: String? = null,
    val goal: Goal? = null,
    val planMode: Boolean? = null,
    val model: String? = null,
    val labels: List<String> = emptyList(),
    val meta: Map<String, JsonElement>? = null,
) : NodeData

@Serializable
public data class Goal(val objective: String, val phase: String? = null)

/** The calls that are open, and [counts] by tool and then by status. */
@Serializable
public data class ToolsData(val open: List<OpenCall>, val counts: Map<String, Map<String, Long>>) : NodeData

@Serializable
public data class OpenCall(val callId: String, val name: String, val status: ToolStatus)

/** A message of the history as the model sees it. */
@Serializable
public data class MessageData(val role: String, val content: List<JsonElement>, val toolCallId: String? = null) :
    NodeData

/** The session's totals. */
@Serializable
public data class UsageData(
    val turns: Long,
    val steps: Long,
    val toolCalls: Long,
    val retries: Long,
    val tokens: Usage,
    val contextTokens: Long? = null,
    val contextWindow: Long? = null,
) : NodeData

/** AG-UI's shared state. [incomplete] says that a patch to it may have been lost. */
@Serializable
public data class StateData(
    val value: JsonElement,
    val rejectedPatches: Long? = null,
    val incomplete: Boolean = false,
) : NodeData

/** One session in a list. The node's id is the session's, and [updatedAt] is in milliseconds since 1970. */
@Serializable
public data class SummaryData(
    val state: RunState,
    val pendingApprovals: Long,
    val stalled: Boolean,
    val updatedAt: Long,
    val title: String? = null,
    val labels: List<String> = emptyList(),
    val meta: Map<String, JsonElement>? = null,
) : NodeData
