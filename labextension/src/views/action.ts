/** Calls that a button or a form makes. */

import { messageOf } from "../api";
import { setText } from "./dom";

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
