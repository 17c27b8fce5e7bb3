/** Groups of meters, and a note beneath them. Usage and quota are both drawn by this. */

import type { Figures, Group, Span } from "../api";
import { h, setText, type View, ViewList } from "./dom";
import { MeterView } from "./meter";

class GroupView implements View<Group> {
  private readonly title = h("span", { class: "hubslice-title" });
  private readonly subtitle = h("span", { class: "hubslice-muted" });
  private readonly meters = new ViewList(
    h("div", { class: "hubslice-meters" }),
    () => new MeterView(this.span),
  );
  private readonly caption = h("div", { class: "hubslice-caption" });
  readonly node = h(
    "div",
    { class: "hubslice-group", role: "group" },
    h("div", { class: "hubslice-heading" }, this.title, this.subtitle),
    this.meters.node,
    this.caption,
  );

  constructor(private readonly span: () => Span) {}

  update(group: Group): void {
    this.node.setAttribute("aria-label", group.title);
    setText(this.title, group.title);
    setText(this.subtitle, group.subtitle);
    this.meters.update(group.meters);
    setText(this.caption, group.caption);
  }
}

export class FiguresView {
  readonly node: HTMLElement;
  private readonly groups = new ViewList(h("div"), () => new GroupView(() => this.span));
  private readonly note = h("div", { class: "hubslice-note" });
  private updated: Date | null = null;
  private shown: Group[] = [];
  private span: Span = "recent";

  constructor(className: string) {
    this.node = h("div", { class: className }, this.groups.node, this.note);
  }

  update({ groups, note, age }: Omit<Figures, "poll_seconds">): void {
    this.updated = groups.length ? new Date(Date.now() - 1000 * (age ?? 0)) : null;
    this.node.classList.remove("hubslice-stale");
    this.shown = groups;
    this.groups.update(groups);
    setText(this.note, note);
  }

  showSpan(span: Span): void {
    this.span = span;
    this.groups.update(this.shown);
  }

  /** Keeps the last figures up, and says that they are no longer live. */
  markStale(reason?: string): void {
    const since = this.updated && `These figures are from ${this.updated.toLocaleTimeString()}.`;
    this.node.classList.add("hubslice-stale");
    setText(this.note, [reason?.replace(/([^.])$/, "$1."), since].filter(Boolean).join(" "));
  }
}
