import type { ReactNode } from "react";
import type { Refusal } from "../gateway.js";
import { Entry, type ListProps, matches } from "./entry.js";
import type { Ids } from "./use-ids.js";

interface Props extends ListProps {
  ids: Ids;
  /** Why there is no live list. */
  reason: Refusal;
  onRefresh: () => void;
}

export function IdList({ ids, reason, onRefresh, filter, onChoose }: Props): ReactNode {
  const { found, next, problem } = ids;
  const shown = found?.filter((id) => matches(filter, id));
  return (
    <>
      <p className="muted">
        {reason.status === 404 ? (
          <>
            Ids only. For a live list with titles and states, start the gateway with <code>--index</code>.
          </>
        ) : (
          `Ids only: ${reason.detail ?? `the live list was refused (${reason.status})`}.`
        )}{" "}
        <button className="text-button" onClick={onRefresh}>
          Refresh
        </button>
      </p>
      {problem && (
        <p className="banner" role="status">
          {problem}
        </p>
      )}
      <div className="entries">
        <ul>
          {shown?.map((id) => (
            <Entry key={id} id={id} onChoose={onChoose}>
              {id}
            </Entry>
          ))}
        </ul>
        {shown?.length === 0 && <p className="muted">{next === undefined ? "None." : "None so far."}</p>}
        {next !== undefined && <button onClick={ids.loadMore}>More sessions</button>}
      </div>
    </>
  );
}
