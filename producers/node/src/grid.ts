// Timers that fire together. Waking Redis costs it more than a command does, so the runs of a process
// should write to the socket at the same moments.

const due = new Map<number, { timer: NodeJS.Timeout; callbacks: Set<() => void> }>();

/** Calls back at the last multiple of `stepMs` that is within `withinMs`. The result cancels that. */
export function onGrid(withinMs: number, stepMs: number, callback: () => void): () => void {
  const now = performance.now();
  const time = Math.floor((now + withinMs) / stepMs) * stepMs;
  const fire = (): void => {
    due.delete(time);
    for (const callback of slot.callbacks) callback();
  };
  const slot = due.get(time) ?? { timer: setTimeout(fire, time - now), callbacks: new Set() };
  due.set(time, slot);
  slot.callbacks.add(callback);
  return () => {
    slot.callbacks.delete(callback);
    if (slot.callbacks.size > 0 || due.get(time) !== slot) return;
    clearTimeout(slot.timer);
    due.delete(time);
  };
}
