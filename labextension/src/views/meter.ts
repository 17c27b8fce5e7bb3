/** One figure: its value in words, its recent history, and a bar against its limit. */

import type { Meter } from "../api";
import { h, setText, type View } from "./dom";
import { Sparkline } from "./sparkline";

export class MeterView implements View<Meter> {
  private readonly label = h("span", { class: "hubslice-label" });
  private readonly warning = h("span", { class: "hubslice-warning" });
  private readonly value = h("span", { class: "hubslice-value" });
  private readonly detail = h("span", { class: "hubslice-muted" });
  private readonly sparkline = new Sparkline();
  private readonly fill = h("div");
  private readonly bar = h("div", { class: "hubslice-bar", role: "meter" }, this.fill);
  private readonly caption = h("div", { class: "hubslice-caption" });
  readonly node = h(
    "div",
    { class: "hubslice-meter" },
    h("div", { class: "hubslice-row" }, this.label, this.warning),
    h("div", { class: "hubslice-reading" }, this.value, " ", this.detail),
    this.sparkline.node,
    this.bar,
    this.caption,
  );

  update(meter: Meter): void {
    setText(this.label, meter.label);
    setText(this.warning, meter.warning);
    setText(this.value, meter.value ?? "Unavailable");
    setText(this.detail, meter.detail);
    setText(this.caption, meter.caption);
    this.node.classList.toggle("hubslice-unknown", meter.value === null);
    this.node.classList.toggle("hubslice-warned", meter.warning !== null);

    this.sparkline.node.hidden = meter.history === null;
    this.sparkline.update(meter.history ?? []);

    // With no figure or no limit there is no bar: an empty one would read as zero.
    this.bar.hidden = meter.fraction === null;
    const percent = (meter.fraction ?? 0) * 100;
    this.fill.style.width = `${percent}%`;
    this.bar.setAttribute("aria-label", meter.label);
    this.bar.setAttribute("aria-valuenow", percent.toFixed(0));
    this.bar.setAttribute("aria-valuetext", `${meter.value} ${meter.detail}`);
  }
}
