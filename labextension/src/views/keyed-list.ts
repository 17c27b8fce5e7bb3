/** A list whose items each keep their own row, so that a button never changes its target. */

import type { View } from "./dom";

export class KeyedList<T extends { id: string | number }> implements View<T[]> {
  private views = new Map<T["id"], View<T>>();

  constructor(
    readonly node: HTMLElement,
    private readonly create: (id: T["id"]) => View<T>,
  ) {}

  nodeOf(id: T["id"]): HTMLElement | undefined {
    return this.views.get(id)?.node;
  }

  update(items: T[]): void {
    const before = this.views;
    this.views = new Map();
    for (const item of items) {
      const view = before.get(item.id) ?? this.create(item.id);
      view.update(item);
      this.views.set(item.id, view);
    }
    for (const [id, view] of before) if (!this.views.has(id)) view.node.remove();

    // Rows stay put under the pointer or the keyboard's focus. New ones then join at the end.
    const inUse = this.node.matches(":hover, :focus-within");
    for (const [index, { node }] of [...this.views.values()].entries()) {
      const occupant = inUse ? null : (this.node.children[index] ?? null);
      if (inUse ? !node.parentNode : occupant !== node) this.node.insertBefore(node, occupant);
    }
  }
}
