/** A smaller template that would have done. */

import type { Status } from "../api";
import { h, setText, type View } from "./dom";

export class AdviceView implements View<Status["advice"]> {
  private readonly text = h("div");
  private readonly detail = h("div", { class: "hubslice-muted" });
  readonly node = h(
    "div",
    { class: "hubslice-note", "data-level": "info", hidden: "" },
    this.text,
    this.detail,
  );

  update(advice: Status["advice"]): void {
    this.node.hidden = !advice;
    setText(this.text, advice?.text ?? null);
    setText(this.detail, advice?.detail ?? null);
  }
}
