/** A figure's share of its limit. */

import type { Meter } from "../api";
import { h, type View } from "./dom";

export class Bar implements View<Meter> {
  private readonly fill = h("div");
  readonly node = h("div", { class: "hubslice-bar", role: "meter" }, this.fill);

  update(meter: Meter): void {
    // With no figure or no limit there is no bar: an empty one would read as zero.
    this.node.hidden = meter.fraction === null;
    const percent = (meter.fraction ?? 0) * 100;
    this.fill.style.width = `${percent}%`;
    this.node.setAttribute("aria-label", meter.label);
    this.node.setAttribute("aria-valuenow", percent.toFixed(0));
    this.node.setAttribute("aria-valuetext", `${meter.value} ${meter.detail}`.trim());
  }
}
