// Any of these lists may grow, so they are not enums: a value that is new to this library keeps its `name`.
package foldgate.client

import kotlinx.serialization.Serializable

/** The projection that a node belongs to. */
@Serializable
@JvmInline
public value class NodeTarget(public val name: String) {
    public companion object {
        public val Chat: NodeTarget = NodeTarget("chat")
        public val Status: NodeTarget = NodeTarget("status")
        public val Tools: NodeTarget = NodeTarget("tools")
        public val Model: NodeTarget = NodeTarget("model")
        public val Analytics: NodeTarget = NodeTarget("analytics")
        public val State: NodeTarget = NodeTarget("state")
        public val Summaries: NodeTarget = NodeTarget("summaries")
    }
}

/** Something that the gateway can leave out of a view. */
@JvmInline
public value class Part(public val name: String) {
    public companion object {
        public val Reasoning: Part = Part("reasoning")
        public val Context: Part = Part("context")
        public val ToolArguments: Part = Part("toolArguments")
        public val ToolResults: Part = Part("toolResults")
    }
}

/** Whether to draw a node, or only to hold it. */
@Serializable
@JvmInline
public value class Visibility(public val name: String) {
    public companion object {
        public val Visible: Visibility = Visibility("visible")
        public val Hidden: Visibility = Visibility("hidden")
    }
}

/** Whether the gateway can read the log. */
@Serializable
@JvmInline
public value class LogHealth(public val name: String) {
    public companion object {
        public val Ok: LogHealth = LogHealth("ok")
        public val Unreachable: LogHealth = LogHealth("unreachable")
    }
}

/** Why the gateway ended a stream. */
@Serializable
@JvmInline
public value class EndReason(public val name: String) {
    public companion object {
        public val Draining: EndReason = EndReason("draining")
        public val Unavailable: EndReason = EndReason("unavailable")
        public val TokenExpired: EndReason = EndReason("token-expired")
        public val Forbidden: EndReason = EndReason("forbidden")
        public val Invalid: EndReason = EndReason("invalid")
    }
}

@Serializable
@JvmInline
public value class AttachmentType(public val name: String) {
    public companion object {
        public val Image: AttachmentType = AttachmentType("image")
        public val File: AttachmentType = AttachmentType("file")
        public val Source: AttachmentType = AttachmentType("source")
        public val Unknown: AttachmentType = AttachmentType("unknown")
    }
}

@Serializable
@JvmInline
public value class AssistantStatus(public val name: String) {
    public companion object {
        public val Streaming: AssistantStatus = AssistantStatus("streaming")
        public val Complete: AssistantStatus = AssistantStatus("complete")
        public val Interrupted: AssistantStatus = AssistantStatus("interrupted")
    }
}

@Serializable
@JvmInline
public value class ToolStatus(public val name: String) {
    public companion object {
        public val Preparing: ToolStatus = ToolStatus("preparing")
        public val Running: ToolStatus = ToolStatus("running")
        public val AwaitingApproval: ToolStatus = ToolStatus("awaiting-approval")
        public val Completed: ToolStatus = ToolStatus("completed")
        public val Failed: ToolStatus = ToolStatus("failed")
        public val Denied: ToolStatus = ToolStatus("denied")
        public val Interrupted: ToolStatus = ToolStatus("interrupted")
        public val Abandoned: ToolStatus = ToolStatus("abandoned")
    }
}

@Serializable
@JvmInline
public value class ApprovalStatus(public val name: String) {
    public companion object {
        public val Pending: ApprovalStatus = ApprovalStatus("pending")
        public val Approved: ApprovalStatus = ApprovalStatus("approved")
        public val Denied: ApprovalStatus = ApprovalStatus("denied")
        public val Cancelled: ApprovalStatus = ApprovalStatus("cancelled")
        public val Resolved: ApprovalStatus = ApprovalStatus("resolved")
    }
}

@Serializable
@JvmInline
public value class PlanStatus(public val name: String) {
    public companion object {
        public val Pending: PlanStatus = PlanStatus("pending")
        public val InProgress: PlanStatus = PlanStatus("in-progress")
        public val Completed: PlanStatus = PlanStatus("completed")
    }
}

/** The status of a subagent, a workflow or one of its members. */
@Serializable
@JvmInline
public value class WorkStatus(public val name: String) {
    public companion object {
        public val Running: WorkStatus = WorkStatus("running")
        public val Suspended: WorkStatus = WorkStatus("suspended")
        public val Completed: WorkStatus = WorkStatus("completed")
        public val Failed: WorkStatus = WorkStatus("failed")
        public val Cancelled: WorkStatus = WorkStatus("cancelled")
        public val Interrupted: WorkStatus = WorkStatus("interrupted")
        public val Detached: WorkStatus = WorkStatus("detached")
    }
}

@Serializable
@JvmInline
public value class CommandStatus(public val name: String) {
    public companion object {
        public val Running: CommandStatus = CommandStatus("running")
        public val Completed: CommandStatus = CommandStatus("completed")
        public val Failed: CommandStatus = CommandStatus("failed")
    }
}

@Serializable
@JvmInline
public value class RetryStatus(public val name: String) {
    public companion object {
        public val Scheduled: RetryStatus = RetryStatus("scheduled")
        public val Started: RetryStatus = RetryStatus("started")
        public val Cancelled: RetryStatus = RetryStatus("cancelled")
    }
}

@Serializable
@JvmInline
public value class NoticeCode(public val name: String) {
    public companion object {
        public val Error: NoticeCode = NoticeCode("error")
        public val MaxTokens: NoticeCode = NoticeCode("max-tokens")
        public val Gap: NoticeCode = NoticeCode("gap")
        public val HistoryTrimmed: NoticeCode = NoticeCode("history-trimmed")
        public val BadEvent: NoticeCode = NoticeCode("bad-event")
        public val Refusal: NoticeCode = NoticeCode("refusal")
        public val Advisory: NoticeCode = NoticeCode("advisory")
        public val Conflict: NoticeCode = NoticeCode("conflict")
        public val Stray: NoticeCode = NoticeCode("stray")
        public val Diverged: NoticeCode = NoticeCode("diverged")
        public val Overlap: NoticeCode = NoticeCode("overlap")
    }
}

/** How a turn ended. */
@Serializable
@JvmInline
public value class TurnOutcome(public val name: String) {
    public companion object {
        public val Completed: TurnOutcome = TurnOutcome("completed")
        public val Blocked: TurnOutcome = TurnOutcome("blocked")
        public val MaxTokens: TurnOutcome = TurnOutcome("max-tokens")
        public val Aborted: TurnOutcome = TurnOutcome("aborted")
        public val Interrupted: TurnOutcome = TurnOutcome("interrupted")
        public val Error: TurnOutcome = TurnOutcome("error")
        public val Forked: TurnOutcome = TurnOutcome("forked")
        public val Unknown: TurnOutcome = TurnOutcome("unknown")
    }
}

@Serializable
@JvmInline
public value class RunState(public val name: String) {
    public companion object {
        public val Idle: RunState = RunState("idle")
        public val Running: RunState = RunState("running")
        public val Waiting: RunState = RunState("waiting")
        public val Failed: RunState = RunState("failed")
    }
}

@Serializable
@JvmInline
public value class ComposerMode(public val name: String) {
    public companion object {
        public val Ready: ComposerMode = ComposerMode("ready")
        public val Busy: ComposerMode = ComposerMode("busy")
        public val Blocked: ComposerMode = ComposerMode("blocked")
    }
}
