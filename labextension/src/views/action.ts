/** Calls that a button or a form makes. */

import { messageOf } from "../api";
import { setText } from "./dom";

/** The first click may have finished its call, or put another button under the pointer. */
export const isSecondClick = (event: MouseEvent) => event.detail > 1;

export function ignoreSecondClicks(root: HTMLElement): void {
  const ignore = (event: MouseEvent) => {
    if (!isSecondClick(event) || !(event.target as Element).closest("button, a")) return;
    event.preventDefault();
    event.stopPropagation();
  };
  // With the press too, which would take the focus from wherever the first click put it.
  for (const type of ["mousedown", "click"] as const) root.addEventListener(type, ignore, true);
}

/** Runs one call at a time and shows its failure in `alert`. Disabling a button would drop focus. */
export function action(alert: HTMLElement, call: () => Promise<void>): () => Promise<void> {
  let running = false;
  return async () => {
    if (running) return;
    running = true;
    setText(alert, null);
    await call().catch((error) => setText(alert, messageOf(error)));
    running = false;
  };
}
