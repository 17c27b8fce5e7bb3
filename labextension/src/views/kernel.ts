/** One kernel, and the two steps that shut it down. */

import type { Api, KernelRow } from "../api";
import { action } from "./action";
import { h, setText, type View } from "./dom";

export class KernelView implements View<KernelRow> {
  private readonly name = h("div");
  private readonly memory = h("span", { class: "hubslice-value" });
  private readonly detail = h("span", { class: "hubslice-muted" });
  private readonly ask = h("button", { class: "hubslice-small" }, "Shut down");
  private readonly yes = h("button", { class: "hubslice-small hubslice-primary" }, "Shut it down");
  private readonly no = h("button", { class: "hubslice-small" }, "Keep it");
  private readonly failure = h("div", { class: "hubslice-note", role: "alert" });
  private readonly question = h(
    "div",
    { class: "hubslice-note", hidden: "" },
    "Its variables will be lost.",
    h("div", { class: "hubslice-actions" }, this.yes, this.no),
  );
  readonly node = h(
    "div",
    { class: "hubslice-kernel", role: "listitem" },
    this.name,
    h("div", { class: "hubslice-reading" }, this.memory, " ", this.detail),
    this.ask,
    this.question,
    this.failure,
  );

  constructor(api: Api, id: string) {
    const shutDown = action(this.failure, async () => {
      await api.shutDown(id);
      this.node.hidden = true;
    });
    this.ask.addEventListener("click", () => this.setAsking(true));
    this.no.addEventListener("click", () => this.setAsking(false));
    this.yes.addEventListener("click", shutDown);
  }

  update({ meter }: KernelRow): void {
    setText(this.name, meter.label);
    setText(this.memory, meter.value ?? "Unavailable");
    setText(this.detail, meter.detail);
    this.ask.setAttribute("aria-label", `Shut down ${meter.label}`);
  }

  private setAsking(asking: boolean): void {
    this.question.hidden = !asking;
    this.ask.hidden = asking;
    (asking ? this.no : this.ask).focus();
  }
}
