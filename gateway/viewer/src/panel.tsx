import { type ReactNode, useEffect, useState } from "react";
import { Icon, type IconName } from "./parts/icon.js";

interface Panel {
  open: boolean;
  toggle: () => void;
  /** Closes it if it covers the chat. */
  uncover: () => void;
}

/** A side panel starts open where it fits. Elsewhere it covers the chat, and Escape or a tap on the chat closes it. */
export function usePanel(fits: MediaQueryList): Panel {
  const [open, setOpen] = useState(fits.matches);
  useEffect(() => {
    const listening = new AbortController();
    const { signal } = listening;
    const uncover = (): void => setOpen((open) => open && fits.matches);
    fits.addEventListener("change", () => setOpen(fits.matches), { signal });
    addEventListener("keydown", ({ key }) => key === "Escape" && uncover(), { signal });
    addEventListener("pointerdown", ({ target }) => (target as Element).closest(".chat") && uncover(), { signal });
    return () => listening.abort();
  }, [fits]);
  return { open, toggle: () => setOpen(!open), uncover: () => setOpen(open && fits.matches) };
}

export function PanelButton(props: { panel: Panel; controls: string; label: string; icon: IconName }): ReactNode {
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
