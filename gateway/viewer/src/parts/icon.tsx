import type { ReactNode } from "react";

/** Strokes on a 16 by 16 grid. */
const PATHS = {
  agent: "M5.5 5a2.5 2.5 0 1 0 5 0 2.5 2.5 0 0 0-5 0M3 14c0-3 2-4.5 5-4.5s5 1.5 5 4.5",
  alert: "M8 2 1.5 13.5h13zM8 6.5v3M8 11.5v.1",
  back: "M13.5 8h-11M6.5 4l-4 4 4 4",
  box: "m8 1.5 6 3v7l-6 3-6-3v-7zM2 4.5l6 3 6-3M8 7.5v7",
  branch: "M4 2v12M4 5c0 3 2 3.5 4 3.5h5M10.5 6 13 8.5 10.5 11",
  check: "m3 8.5 3.5 3.5L13 4.5",
  chevron: "m6 4 4 4-4 4",
  circle: "M3 8a5 5 0 1 0 10 0A5 5 0 0 0 3 8",
  clock: "M2 8a6 6 0 1 0 12 0A6 6 0 0 0 2 8M8 5v3l2 1.5",
  cross: "m4 4 8 8M12 4l-8 8",
  dash: "M4 8h8",
  fold: "M3 1.5h6.5l4 4v9H3zM9.5 1.5v4h4",
  list: "M6 4h8M6 8h8M6 12h8M2.5 4h.1M2.5 8h.1M2.5 12h.1",
  menu: "M2 4h12M2 8h12M2 12h12",
  pause: "M6 4v8M10 4v8",
  pulse: "M1 8h3l2-5 4 10 2-5h3",
  retry: "M13.5 8A5.5 5.5 0 1 1 12 4.2L13.5 6M13.5 2.5V6H10",
  shield: "m8 1.5 5.5 2V8c0 3-2.5 5.5-5.5 6.5C5 13.5 2.5 11 2.5 8V3.5z",
  slash: "m10.5 2.5-5 11",
  spinner: "M8 2.5A5.5 5.5 0 1 1 2.5 8",
  terminal: "m2.5 4 4 4-4 4M8.5 12.5h5",
};

export type IconName = keyof typeof PATHS;

export function Icon({ name }: { name: IconName }): ReactNode {
  return (
    <svg className={`icon icon-${name}`} viewBox="0 0 16 16" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}
