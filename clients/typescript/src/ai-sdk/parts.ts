// The parts of one message, from its nodes.
import type { FileUIPart } from "ai";
import type { Attachment, Node as ViewNode, NodeData } from "../schema.js";
import type { RunNames } from "./groups.js";
import { questionPart, toolPart } from "./tool-part.js";
import { type ChatData, DATA_KINDS, type Lane, type Part } from "./types.js";

/** Parts that were made before, so that a token doesn't parse the calls beside it again. */
export type PartCache = WeakMap<ViewNode, { approval?: ViewNode; parts: Part[] }>;

export function promptParts(node: ViewNode): Part[] {
  const { text, attachments = [] } = node.data as NodeData["user"];
  const files = attachments.map((file, index) => attachmentPart(file, node, `/data/attachments/${index}`));
  return text || !files.length ? [...files, { type: "text", text }] : files;
}

/** An answer's parts: those of each lane together, and the run's own before, between and after them. */
export function answerParts(nodes: readonly ViewNode[], names: RunNames, cache: PartCache): Lane[] {
  const approvals = approvalsByCard(nodes);
  const onCards = new Set(approvals.values());
  const subagents = new Map<string, ChatData["foldgate-subagent"]>();
  let lastOutput: ViewNode | undefined;

  function partsOf(node: ViewNode): Part[] {
    const approval = approvals.get(node);
    let made = cache.get(node);
    if (!made || made.approval !== approval) cache.set(node, (made = { approval, parts: nodeParts(node, approval) }));
    return made.parts;
  }

  function subagent(id: string, { location }: ViewNode, parts: Part[]): ChatData["foldgate-subagent"] {
    let data = subagents.get(inLane(location, id));
    if (!data) {
      subagents.set(inLane(location, id), (data = { parts: [] }));
      parts.push({ type: "data-foldgate-subagent", id, data });
    }
    return data;
  }

  function add(node: ViewNode, parts: Part[]): void {
    const owner = node.location.subagent;
    if (node.kind === "subagent") {
      Object.assign(subagent(node.id, node, parts), node.data);
    } else if (owner && !isPending(node)) {
      subagent(owner, node, parts).parts.push(...partsOf(node));
    } else {
      if (node.kind === "assistant" || node.kind === "tool") {
        if (beginsStep(node, lastOutput)) parts.push({ type: "step-start" });
        lastOutput = node;
      }
      parts.push(...partsOf(node));
    }
  }

  const drawn = nodes.filter((node) => node.kind !== "turn" && !(onCards.has(node) && isShownByCard(node)));
  return byLane(drawn, names).map(({ name, rows }) => {
    const parts: Part[] = [];
    for (const row of rows) add(row, parts);
    return { ...(name && { name }), parts };
  });
}

/** A lane's rows are gathered where its first one is. The run's own stay where they came, and have no name here. */
function byLane(nodes: readonly ViewNode[], names: RunNames): { name?: string; rows: ViewNode[] }[] {
  const all: ReturnType<typeof byLane> = [];
  const lanes = new Map<string, ViewNode[]>();
  for (const node of nodes) {
    const { turn, lane } = node.location;
    const name = lane && turn != null && lane !== names.get(turn) ? lane : undefined;
    const last = all.at(-1);
    let rows = name ? lanes.get(`${turn} ${name}`) : last?.name ? undefined : last?.rows;
    if (!rows) all.push({ name, rows: (rows = []) });
    if (name) lanes.set(`${turn} ${name}`, rows);
    rows.push(node);
  }
  return all;
}

/** Lanes are separate model calls, so two may use one id. */
function inLane({ lane }: ViewNode["location"], id: string | null | undefined): string {
  return JSON.stringify([lane, id]);
}

/** Each card's latest approval. A subagent's is left out while it waits, so that it is asked at the top level. */
function approvalsByCard(nodes: readonly ViewNode[]): Map<ViewNode, ViewNode> {
  const cards = new Map<unknown, ViewNode>();
  const approvals = new Map<ViewNode, ViewNode>();
  for (const node of nodes) {
    if (node.kind !== "tool" && node.kind !== "approval") continue;
    const { callId } = node.data as NodeData["tool" | "approval"];
    const own = inLane(node.location, callId);
    if (node.kind === "tool") cards.set(own, node).set(callId, node);
    // The run itself may ask about a lane's call.
    const card = node.kind === "approval" && (cards.get(own) ?? cards.get(callId));
    if (!card) continue;
    const isOpen = ["awaiting-approval", "running"].includes((card.data as NodeData["tool"]).status);
    if (!isPending(node) || (isOpen && !card.location.subagent)) approvals.set(card, node);
  }
  return approvals;
}

export function isPending({ kind, data }: ViewNode): boolean {
  return kind === "approval" && (data as NodeData["approval"]).status === "pending";
}

/** A tool part has no way to say that its question was cancelled, or got some other answer. */
function isShownByCard({ data }: ViewNode): boolean {
  return ["pending", "approved", "denied"].includes((data as NodeData["approval"]).status);
}

/** The SDK gives a model each step's results after that step. Where a log has no steps, text after a call is one. */
function beginsStep({ kind, location }: ViewNode, last?: ViewNode): boolean {
  if (!last || (["turn", "lane", "step"] as const).some((part) => location[part] !== last.location[part])) return true;
  return location.step == null && kind === "assistant" && last.kind === "tool";
}

function nodeParts(node: ViewNode, approval?: ViewNode): Part[] {
  const { kind, key: id, data } = node;
  if (kind === "assistant") return replyParts(node);
  if (kind === "tool") return [toolPart(node, approval)];
  if (isPending(node)) return [questionPart(node)];
  if (DATA_KINDS.some((known) => known === kind)) return [{ type: `data-foldgate-${kind}`, id, data }];
  if (kind === "custom") {
    const { name, value } = data as NodeData["custom"];
    // An app may rely on the shape of Foldgate's own parts, so a producer can't write one.
    if (!name.startsWith("foldgate-")) return [{ type: `data-${name}`, id: node.id, data: value }];
  }
  return [{ type: "data-foldgate-node", id, data: node }];
}

function replyParts(node: ViewNode): Part[] {
  const { status, blocks } = node.data as NodeData["assistant"];
  return blocks.map((block, index) => {
    if (block.type !== "text" && block.type !== "reasoning")
      return attachmentPart(block, node, `/data/blocks/${index}`);
    const isGrowing = status === "streaming" && index === blocks.length - 1;
    return { type: block.type, text: block.text, state: isGrowing ? "streaming" : "done" };
  });
}

function attachmentPart(attachment: Attachment, { key, truncated: cuts }: ViewNode, pointer: string): Part {
  const { type, url, href, name, id } = attachment;
  const truncated = !!(href ?? cuts?.[`${pointer}/url`]);
  if (type === "source" && !url) {
    return { type: "source-document", sourceId: id ?? pointer, mediaType: mediaTypeOf(attachment), title: name ?? "" };
  }
  if (url && !truncated) {
    if (type === "source") return { type: "source-url", sourceId: id ?? url, url, ...(name && { title: name }) };
    if (type === "image" || type === "file") return filePart(attachment, url);
  }
  return { type: "data-foldgate-attachment", data: { ...attachment, key, truncated } };
}

export function filePart(attachment: Attachment, url: string): FileUIPart {
  const { name } = attachment;
  return { type: "file", mediaType: mediaTypeOf(attachment), url, ...(name && { filename: name }) };
}

function mediaTypeOf({ type, mediaType }: Attachment): string {
  return mediaType ?? (type === "image" ? "image/*" : "application/octet-stream");
}
