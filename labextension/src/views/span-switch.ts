/** Chooses how far back the history lines go. */

import type { Span } from "../api";
import { h } from "./dom";

const LABELS: [Span, string][] = [
  ["recent", "2 min"],
  ["hour", "1 hour"],
];

export function spanSwitch(choose: (span: Span) => void): HTMLElement {
  const buttons = LABELS.map(([span, label]) => {
    const pressed = String(span === "recent");
    const button = h("button", { class: "hubslice-small", "aria-pressed": pressed }, label);
    button.addEventListener("click", () => {
      for (const each of buttons) each.setAttribute("aria-pressed", String(each === button));
      choose(span);
    });
    return button;
  });
  return h("div", { class: "hubslice-spans", role: "group", "aria-label": "History" }, ...buttons);
}
