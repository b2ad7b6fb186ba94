// The box in which a prompt is written or edited. Enter sends it, and Shift+Enter begins a line.
import { type KeyboardEvent, type ReactNode, type SyntheticEvent, useState } from "react";

interface Props {
  label: string;
  action: string;
  initialText?: string;
  isBlocked: boolean;
  onSubmit: (text: string) => void;
  /** More buttons. */
  children: ReactNode;
}

export function Composer({ label, action, initialText = "", isBlocked, onSubmit, children }: Props): ReactNode {
  const [text, setText] = useState(initialText);
  const canSubmit = !isBlocked && !!text.trim();

  function submit(event: SyntheticEvent): void {
    event.preventDefault();
    if (!canSubmit) return;
    onSubmit(text.trim());
    setText("");
  }

  function onKeyDown(event: KeyboardEvent): void {
    if (event.key === "Enter" && !event.shiftKey && !event.nativeEvent.isComposing) submit(event);
  }

  return (
    <form className="composer" onSubmit={submit}>
      <textarea
        aria-label={label}
        placeholder={label}
        autoFocus
        rows={1}
        value={text}
        onChange={({ target }) => setText(target.value)}
        onKeyDown={onKeyDown}
      />
      {children}
      <button className="primary" disabled={!canSubmit}>
        {action}
      </button>
    </form>
  );
}
