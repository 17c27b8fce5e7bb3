/** The kernels, largest first. Each keeps its own row, so a button never changes its target. */

import type { Api, KernelRow } from "../api";
import { h, type View } from "./dom";
import { KernelView } from "./kernel";

export class KernelsView implements View<KernelRow[]> {
  private views = new Map<string, KernelView>();
  private readonly list = h("div", { role: "list" });
  readonly node = h(
    "div",
    { role: "group", "aria-label": "Kernels", hidden: "" },
    h(
      "div",
      { class: "hubslice-heading" },
      h("span", { class: "hubslice-title" }, "Kernels"),
      h("span", { class: "hubslice-muted" }, "By memory"),
    ),
    this.list,
  );

  constructor(private readonly api: Api) {}

  update(rows: KernelRow[]): void {
    const before = this.views;
    this.views = new Map();
    for (const row of rows) {
      const view = before.get(row.id) ?? new KernelView(this.api, row.id);
      view.update(row);
      this.views.set(row.id, view);
    }
    for (const [id, view] of before) if (!this.views.has(id)) view.node.remove();
    this.node.hidden = !rows.length;

    // Rows stay put under the pointer or the keyboard's focus. New ones then join at the end.
    const inUse = this.list.matches(":hover, :focus-within");
    for (const [index, { node }] of [...this.views.values()].entries()) {
      const occupant = inUse ? null : (this.list.children[index] ?? null);
      if (inUse ? !node.parentNode : occupant !== node) this.list.insertBefore(node, occupant);
    }
  }
}
