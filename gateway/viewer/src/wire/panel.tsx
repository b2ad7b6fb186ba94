import { memo, type ReactNode, useState } from "react";
import { formatBytes } from "../format.js";
import { useStore } from "../store.js";
import type { LoggedFrame, WireLog, WireState } from "./log.js";

export function WirePanel({ wire }: { wire: WireLog }): ReactNode {
  const latest = useStore(wire);
  // Pausing holds the rows still, to be read. The stream and its totals go on.
  const [paused, setPaused] = useState<WireState>();
  const { bytes, count } = latest;
  const { frames } = paused ?? latest;
  return (
    <>
      <header>
        <h2>On the wire</h2>
        <button className="text-button" onClick={() => setPaused(paused ? undefined : latest)}>
          {paused ? `Resume (${count - paused.count} new)` : "Pause"}
        </button>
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
