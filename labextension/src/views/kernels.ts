/** The kernels, largest first. */

import type { Api, KernelRow } from "../api";
import { h, type View } from "./dom";
import { KernelView } from "./kernel";
import { KeyedList } from "./keyed-list";

export class KernelsView implements View<KernelRow[]> {
  private readonly list = new KeyedList<KernelRow>(
    h("div", { role: "list" }),
    (id) => new KernelView(this.api, id),
  );
  readonly node = h(
    "div",
    { role: "group", "aria-label": "Kernels", hidden: "" },
    h(
      "div",
      { class: "hubslice-heading" },
      h("span", { class: "hubslice-title" }, "Kernels"),
      h("span", { class: "hubslice-muted" }, "By memory"),
    ),
    this.list.node,
  );

  constructor(private readonly api: Api) {}

  update(rows: KernelRow[]): void {
    this.list.update(rows);
    this.node.hidden = !rows.length;
  }
}
