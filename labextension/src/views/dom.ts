/** Small helpers for building the DOM. Text is only ever set as text, never parsed as markup. */

const FOCUSABLE = new Set(["a", "button", "input", "select", "textarea"]);

export function h<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  attributes: Record<string, string> = {},
  ...children: (Node | string)[]
): HTMLElementTagNameMap[Tag] {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  // Otherwise "dd" on a button deletes the cell. Jupyter's shortcuts match the focused element
  // itself, so marking an ancestor is not enough.
  if (FOCUSABLE.has(tag)) element.dataset.lmSuppressShortcuts = "true";
  element.append(...children);
  return element;
}

/** Leaves unchanged text alone, so that a selection survives and nothing is announced twice. */
export function setText(element: HTMLElement, text: string | null): void {
  if (element.textContent !== (text ?? "")) element.textContent = text;
}

export interface View<T> {
  readonly node: HTMLElement;
  update(data: T): void;
}

/** Keeps one view for each item, and updates them in place. */
export class ViewList<T> {
  private readonly views: View<T>[] = [];

  constructor(
    readonly node: HTMLElement,
    private readonly create: () => View<T>,
  ) {}

  update(items: T[]): void {
    for (const surplus of this.views.splice(items.length)) surplus.node.remove();
    for (const [index, item] of items.entries()) {
      const view = this.views[index] ?? this.create();
      view.update(item);
      if (index === this.views.length) {
        this.views.push(view);
        this.node.append(view.node);
      }
    }
  }
}
