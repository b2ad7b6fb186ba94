import { memo, type ReactNode, useSyncExternalStore } from "react";
import { formatBytes } from "./format.js";
import type { LoggedFrame, WireLog } from "./wire-log.js";

export function WirePanel({ wire }: { wire: WireLog }): ReactNode {
  const { bytes, count, frames } = useSyncExternalStore(wire.subscribe, wire.getSnapshot);
  return (
    <>
      <header className="panel-heading">
        <h2>On the wire</h2>
      </header>
      <dl className="totals">
        <div>
          <dt>Frames</dt>
          <dd>{count}</dd>
        </div>
        <div>
          <dt>Received</dt>
          <dd data-bytes={bytes}>{formatBytes(bytes)}</dd>
        </div>
      </dl>
      <ol className="frames">
        {frames.map((frame) => (
          <FrameRow key={frame.number} frame={frame} />
        ))}
      </ol>
    </>
  );
}

const FrameRow = memo(function FrameRow({ frame }: { frame: LoggedFrame }): ReactNode {
  return (
    <li data-event={frame.event}>
      <details>
        <summary>
          <b>{frame.event}</b>
          <span className="gist">{frame.summary}</span>
          <span className="muted">{formatBytes(frame.bytes)}</span>
        </summary>
        <pre>{frame.preview}</pre>
      </details>
    </li>
  );
});
