import { type ReactNode, useEffect, useState } from "react";

const OUTCOME_SHOWN_MS = 2500;

export function CopyButton({ what, text }: { what: string; text: () => string | Promise<string> }): ReactNode {
  const [outcome, setOutcome] = useState<string>();
  useEffect(() => {
    if (!outcome) return;
    const timer = setTimeout(() => setOutcome(undefined), OUTCOME_SHOWN_MS);
    return () => clearTimeout(timer);
  }, [outcome]);

  async function copy(): Promise<string> {
    if (!isSecureContext) return "Copying needs HTTPS";
    // Safari lets a page copy only during the click, so text that is still to be fetched is given as a promise.
    const blob = Promise.resolve(text()).then((text) => new Blob([text], { type: "text/plain" }));
    await navigator.clipboard.write([new ClipboardItem({ "text/plain": blob })]);
    return "Copied";
  }

  return (
    <button
      className="text-button"
      aria-label={outcome ?? `Copy ${what}`}
      aria-live="polite"
      onClick={() => void copy().then(setOutcome, () => setOutcome("Not copied"))}
    >
      {outcome ?? "Copy"}
    </button>
  );
}
