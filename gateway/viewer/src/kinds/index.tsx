import type { NodeData, ViewNode } from "@foldgate/client";
import { Component, type ComponentType, type ReactNode } from "react";
import { WholeValue } from "../parts/whole-value.js";
import { Approval } from "./approval.js";
import { Assistant } from "./assistant.js";
import { Command } from "./command.js";
import { Compaction } from "./compaction.js";
import { Context } from "./context.js";
import { Custom } from "./custom.js";
import { Fallback } from "./fallback.js";
import { Notice } from "./notice.js";
import { Plan } from "./plan.js";
import { Retry } from "./retry.js";
import { Subagent } from "./subagent.js";
import { Tool } from "./tool.js";
import { Turn } from "./turn.js";
import { User } from "./user.js";
import { Workflow } from "./workflow.js";

const RENDERERS: { [Kind in keyof NodeData]?: ComponentType<{ data: NodeData[Kind] }> } = {
  approval: Approval,
  assistant: Assistant,
  command: Command,
  compaction: Compaction,
  context: Context,
  custom: Custom,
  notice: Notice,
  plan: Plan,
  retry: Retry,
  subagent: Subagent,
  tool: Tool,
  turn: Turn,
  user: User,
  workflow: Workflow,
};

function render(node: ViewNode): ReactNode {
  if (!Object.hasOwn(RENDERERS, node.kind)) return <Fallback node={node} />;
  const Renderer = RENDERERS[node.kind as keyof NodeData] as ComponentType<{ data: unknown }>;
  return <Renderer data={node.data} />;
}

interface State {
  node?: ViewNode;
  failed: boolean;
}

/** Draws a chat node. If its renderer throws, the node gets the fallback and the rest of the page goes on. */
export class NodeView extends Component<{ node: ViewNode }, State> {
  override state: State = { failed: false };

  static getDerivedStateFromError(): Partial<State> {
    return { failed: true };
  }

  /** Each new state of the node gets another try. */
  static getDerivedStateFromProps({ node }: { node: ViewNode }, state: State): State | null {
    return node === state.node ? null : { node, failed: false };
  }

  override render(): ReactNode {
    const { node } = this.props;
    return this.state.failed ? <Fallback node={node} /> : <WholeValue node={node}>{render}</WholeValue>;
  }
}
