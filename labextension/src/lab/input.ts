/** Tells the server that a person is at work in this page. An open tab alone says nothing. */

import type { Api } from "../api";

const PAUSE_MS = 10_000;
/** Answering a warning of idleness is not work, or its button would go as one reached for it. */
const NOT_WORK = ".hubslice-dashboard, .hubslice-summary, .Toastify, .jp-Notification-Center";
const PASSING_KEYS = new Set(["Tab", "Shift", "Control", "Alt", "Meta"]);

export function reportInput(api: Api): void {
  let toldAt = -Infinity;
  const note = (event: Event) => {
    if (!event.isTrusted || event.timeStamp - toldAt < PAUSE_MS) return;
    if (event instanceof KeyboardEvent && PASSING_KEYS.has(event.key)) return;
    if (event.target instanceof Element && event.target.closest(NOT_WORK)) return;
    toldAt = event.timeStamp;
    // If this is lost, the next key or click makes up for it.
    api.noteInput().catch(() => {});
  };
  for (const type of ["keydown", "pointerdown", "wheel"]) {
    window.addEventListener(type, note, { capture: true, passive: true });
  }
}
