/** The parts of a form. */

import { h } from "./dom";

export function field(label: string, control: HTMLElement, ...hints: HTMLElement[]): HTMLElement {
  // Each widget loads its own copy of this module, so a counter would repeat itself.
  control.id = `hubslice-${Math.random().toString(36).slice(2)}`;
  return h("div", {}, h("label", { for: control.id }, label), control, ...hints);
}

export function numberInput(attributes: Record<string, string>): HTMLInputElement {
  return h("input", { type: "number", min: "0.01", step: "any", ...attributes });
}
