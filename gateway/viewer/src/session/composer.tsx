import type { NodeData, Session } from "@foldgate/client";
import { useNodeData, useSelector } from "@foldgate/client/react";
import type { ReactNode } from "react";
import { facts, formatCount, plural, words } from "../format.js";
import { Aside } from "../parts/aside.js";
import { StatusIcon } from "../parts/status.js";

const MODE_HINTS: Record<string, string> = {
  ready: "Ready for a prompt",
  busy: "Prompts will queue",
  blocked: "Prompts are blocked",
};

/** More would leave no room for the chat. */
const MOST_NAMES = 4;

/** Where an app has its input box. Prompts go to the agent's own backend, so the viewer shows only the state. */
export function Composer({ session, isBehind }: { session: Session; isBehind: boolean }): ReactNode {
  const run = useNodeData(session, "run");
  const composer = useNodeData(session, "composer");
  const usage = useNodeData(session, "usage");
  const stalled = useSelector(session, (snapshot) => snapshot.stalled);
  const state = stalled ? "stalled" : run?.state;
  return (
    <footer className="composer">
      {composer && <Queue prompts={composer.queued} />}
      {run && state && (
        <div className="composer-box" data-run={state} data-mode={composer?.mode}>
          <StatusIcon status={state} />
          <b role="status">
            {isBehind && "Last known: "}
            {facts(describeRun(state, run), describeOpenRuns(run))}
          </b>
          {composer && !isBehind && <span className="muted">{MODE_HINTS[composer.mode] ?? words(composer.mode)}</span>}
        </div>
      )}
      {usage && <p className="usage muted">{describeUsage(usage)}</p>}
    </footer>
  );
}

/** One line however many there are, so that they leave room for the chat. */
function Queue({ prompts }: { prompts: NodeData["composer"]["queued"] }): ReactNode {
  return (
    prompts[0] && (
      <Aside title={plural(prompts.length, "queued prompt")} gist={prompts[0].text.slice(0, 160)}>
        <ol className="queue">
          {prompts.map(({ text }, index) => (
            <li key={index} className="plain">
              {text}
            </li>
          ))}
        </ol>
      </Aside>
    )
  );
}

function describeRun(state: string, { pendingApprovals }: NodeData["run"]): string {
  switch (state) {
    case "idle":
      return "Idle";
    case "running":
      return "Working";
    case "stalled":
      return "Stalled: the agent has gone quiet";
    case "waiting":
      return pendingApprovals.length ? `Waiting for ${plural(pendingApprovals.length, "approval")}` : "Waiting";
    case "failed":
      return "The run failed";
    default:
      return words(state);
  }
}

/** The state is that of all the runs together, so this says which are open. */
function describeOpenRuns({ openTurns }: NodeData["run"]): string | undefined {
  if (openTurns.length < 2) return openTurns[0]?.name ?? undefined;
  const names = openTurns.slice(0, MOST_NAMES).map(({ turn, name }) => name ?? `turn ${turn}`);
  return `${plural(openTurns.length, "run")}: ${names.join(", ")}${openTurns.length > MOST_NAMES ? ", …" : ""}`;
}

function describeUsage({ turns, toolCalls, tokens, contextTokens, contextWindow }: NodeData["usage"]): string {
  const input = tokens.inputTokens + tokens.cacheReadTokens + tokens.cacheWriteTokens;
  return facts(
    plural(turns, "turn"),
    plural(toolCalls, "tool call"),
    // Many producers report no usage, and a zero would read as a fact.
    input + tokens.outputTokens > 0 && `${formatCount(input)} tokens in, ${formatCount(tokens.outputTokens)} out`,
    !!contextTokens && !!contextWindow && `context ${Math.round((100 * contextTokens) / contextWindow)}% full`,
  );
}
