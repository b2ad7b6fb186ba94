// Which rows make which message. The rows of runs that go on side by side arrive mixed.
import type { Node as ViewNode, NodeData } from "../schema.js";

/** The rows of one message, in the order in which they arrived. */
export interface Group {
  rows: [ViewNode, ...ViewNode[]];
  /** The name of the run that began it. */
  name?: string;
  /** The writer of the run that may still add to it. */
  writer?: string;
}

interface Answer extends Group {
  /** The latest turn that wrote to it. */
  turn?: number;
  /** That turn's footer, once it has come. */
  footer?: ViewNode;
}

/** Each turn's name, or `undefined` for a turn that has none. A row whose `lane` is another belongs to a lane. */
export type RunNames = ReadonlyMap<number, string | undefined>;

export function isPrompt({ kind, location }: ViewNode): boolean {
  return kind === "user" && !location.subagent;
}

/** The id by which the log knows a message's start, if it has one. */
export function producersId(nodes: readonly ViewNode[]): string | undefined {
  return nodes.find(({ messageId, location }) => messageId && !location.subagent)?.messageId ?? undefined;
}

/** A message keeps the place of its first row, so none moves while the others stream. */
export function groupsOf(nodes: Iterable<ViewNode>): { groups: Group[]; names: RunNames } {
  const all = [...nodes];
  const rows = all.filter(({ target, visibility }) => target === "chat" && visibility !== "hidden");
  const openTurns = (all.find(({ kind }) => kind === "run")?.data as NodeData["run"] | undefined)?.openTurns ?? [];
  const names = namesOf(rows, openTurns);
  const groups: Group[] = [];
  /** The answers since the last prompt. */
  let recent: Answer[] = [];
  const byTurn = new Map<number, Answer>();
  /** The answers that a prompt has followed, with no row of theirs since. */
  const passed = new Set<Answer>();
  /** The turns that begin with a prompt of their own. Anybody's later prompt has the open turn's number too. */
  const turnsWithPrompts = new Set<number>();

  /**
   * Whether a run went on writing while somebody sent a prompt. A turn may also hold several exchanges of
   * its own, as one does that gives the history, and those must stay apart.
   */
  function outlastsPrompt(answer: Answer, { kind, messageId, location }: ViewNode): boolean {
    if (messageId && answer.rows.some((row) => row.messageId === messageId)) return true;
    return !turnsWithPrompts.has(location.turn!) && (kind === "turn" || !!location.lane);
  }

  function answerFor(row: ViewNode): Answer | undefined {
    const { turn } = row.location;
    const last = recent.at(-1);
    if (turn == null) return last?.footer && row.messageId && !resumes(row, undefined, last) ? undefined : last;
    const own = byTurn.get(turn);
    if (own && (!passed.delete(own) || outlastsPrompt(own, row))) return own;
    if (last && last.turn === undefined) return last;
    const resumed = recent.filter((answer) => resumes(row, names.get(turn), answer));
    return resumed.find((answer) => producersId(answer.rows) === row.messageId) ?? resumed.at(-1);
  }

  for (const row of rows) {
    const { turn } = row.location;
    if (isPrompt(row)) {
      groups.push({ rows: [row] });
      for (const answer of recent) passed.add(answer);
      recent = [];
      if (turn != null && !byTurn.has(turn)) turnsWithPrompts.add(turn);
      if (turn != null && (row.data as NodeData["user"]).steering) byTurn.delete(turn);
      continue;
    }
    const found = answerFor(row);
    const answer: Answer = found ?? { rows: [row] };
    if (found) found.rows.push(row);
    else for (const list of [groups, recent]) list.push(answer);
    if (turn == null) continue;
    if (byTurn.get(turn) !== answer) Object.assign(answer, { turn, footer: undefined });
    if (row.kind === "turn") answer.footer = row;
    answer.name ??= names.get(turn);
    byTurn.set(turn, answer);
  }

  for (const { turn, writer } of openTurns) {
    const answer = byTurn.get(turn);
    if (answer && writer) answer.writer = writer;
  }
  return { groups, names };
}

/** A run's first row may be a lane's, so its name is taken from there only if nothing else gives it. */
function namesOf(rows: readonly ViewNode[], openTurns: NodeData["run"]["openTurns"]): RunNames {
  const names = new Map(openTurns.map(({ turn, name }) => [turn, name ?? undefined]));
  for (const row of rows) {
    const { turn, lane } = row.location;
    if (turn != null && !isPrompt(row) && (row.kind === "turn" || !names.has(turn))) names.set(turn, lane ?? undefined);
  }
  return names;
}

/** Whether the run that begins with this row goes on with an answer that has ended, in place of giving another. */
function resumes({ messageId, location }: ViewNode, name: string | undefined, answer: Answer): boolean {
  const { footer } = answer;
  if (!footer) return false;
  if (messageId && messageId === producersId(answer.rows)) return !name || name === answer.name;
  // Runs with no names differ only in their ids. A footer has one only where one id names a whole answer.
  if (!location.lane && messageId && footer.messageId && messageId !== footer.messageId) return false;
  return name === answer.name && (footer.data as NodeData["turn"]).reason === "blocked";
}
