import { type ReactNode, useEffect, useState } from "react";
import { Icon } from "./parts/icon.js";
import { Refused } from "./refused.js";
import { SessionList, useSessionList } from "./session-list.js";
import { SessionPage } from "./session-page.js";
import { WireLog } from "./wire-log.js";
import { WirePanel } from "./wire-panel.js";

/** The widths from which each panel has room beside the chat. `layout.css` has the same. */
const SESSIONS_FIT = matchMedia("(min-width: 760px)");
const WIRE_FITS = matchMedia("(min-width: 1100px)");

export function App({ sessionId }: { sessionId: string | null }): ReactNode {
  const list = useSessionList();
  const [wire] = useState(() => new WireLog());
  const sessionsPanel = usePanel(SESSIONS_FIT);
  const wirePanel = usePanel(WIRE_FITS);

  if (!sessionId) {
    return (
      <main className="welcome">
        <Brand />
        {list.refusal ? <Refused refusal={list.refusal} /> : <SessionList list={list} />}
      </main>
    );
  }
  return (
    <div className="app">
      <div className="panel sessions" id="sessions" hidden={!sessionsPanel.open}>
        <Brand />
        <SessionList list={list} currentId={sessionId} />
      </div>
      <SessionPage
        sessionId={sessionId}
        wire={wire}
        before={<PanelButton panel={sessionsPanel} controls="sessions" label="Sessions" icon="menu" />}
        after={<PanelButton panel={wirePanel} controls="wire" label="Frames" icon="pulse" />}
      />
      <aside className="panel wire" id="wire" aria-label="Frames" hidden={!wirePanel.open}>
        {wirePanel.open && <WirePanel wire={wire} />}
      </aside>
    </div>
  );
}

function Brand(): ReactNode {
  return (
    <a className="brand" href="./">
      <Icon name="fold" />
      Foldgate
    </a>
  );
}

interface Panel {
  open: boolean;
  toggle: () => void;
}

/** A side panel starts open where it fits. Elsewhere it covers the chat, and Escape closes it. */
function usePanel(fits: MediaQueryList): Panel {
  const [open, setOpen] = useState(fits.matches);
  useEffect(() => {
    const listening = new AbortController();
    const { signal } = listening;
    fits.addEventListener("change", () => setOpen(fits.matches), { signal });
    addEventListener("keydown", ({ key }) => key === "Escape" && !fits.matches && setOpen(false), { signal });
    return () => listening.abort();
  }, [fits]);
  return { open, toggle: () => setOpen(!open) };
}

function PanelButton(props: { panel: Panel; controls: string; label: string; icon: "menu" | "pulse" }): ReactNode {
  const { panel, controls, label, icon } = props;
  return (
    <button
      className="icon-button"
      title={label}
      aria-label={label}
      aria-controls={controls}
      aria-expanded={panel.open}
      onClick={panel.toggle}
    >
      <Icon name={icon} />
    </button>
  );
}
