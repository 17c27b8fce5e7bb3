/** One figure: its value in words, its recent history, and a bar against its limit. */

import type { Meter, Span } from "../api";
import { Bar } from "./bar";
import { h, setText, type View } from "./dom";
import { Sparkline } from "./sparkline";
import { localText } from "./time";

export class MeterView implements View<Meter> {
  private readonly label = h("span", { class: "hubslice-label" });
  private readonly warning = h("span", { class: "hubslice-warning" });
  private readonly value = h("span", { class: "hubslice-value" });
  private readonly detail = h("span", { class: "hubslice-muted" });
  private readonly sparkline = new Sparkline();
  private readonly bar = new Bar();
  private readonly caption = h("div", { class: "hubslice-caption" });
  readonly node = h(
    "div",
    { class: "hubslice-meter" },
    h("div", { class: "hubslice-row" }, this.label, this.warning),
    h("div", { class: "hubslice-reading" }, this.value, " ", this.detail),
    this.sparkline.node,
    this.bar.node,
    this.caption,
  );

  constructor(private readonly span: () => Span) {}

  update(meter: Meter): void {
    const line = meter.lines[this.span()];
    const value = meter.parts ? localText(meter.parts) : meter.value;
    setText(this.label, meter.label);
    setText(this.warning, meter.warning);
    setText(this.value, value ?? "Unavailable");
    setText(this.detail, meter.detail);
    setText(this.caption, [meter.caption, line?.caption].filter(Boolean).join("\n"));
    this.node.classList.toggle("hubslice-unknown", meter.value === null);
    this.node.classList.toggle("hubslice-phrase", meter.parts !== null);
    this.node.classList.toggle("hubslice-warned", meter.warning !== null);
    this.node.classList.toggle("hubslice-charted", line !== undefined);
    this.sparkline.node.hidden = !line;
    this.sparkline.update(line?.heights ?? []);
    this.bar.update({ ...meter, value });
  }
}
