/** One upgrade request: where it stands, and what to do next. */

import type { RequestRow } from "../api";
import { h, localTime, setText, type View } from "./dom";

export class RequestView implements View<RequestRow> {
  private readonly title = h("span", { class: "hubslice-title" });
  private readonly status = h("span", { class: "hubslice-status" });
  private readonly detail = h("div", { class: "hubslice-muted" });
  private readonly message = h("div", { class: "hubslice-message" });
  private readonly step = h("div");
  private readonly link = h("a", { target: "_blank", rel: "noopener" });
  private readonly next = h("div", {}, this.step, this.link);
  readonly node = h(
    "div",
    { class: "hubslice-request" },
    h("div", { class: "hubslice-row" }, this.title, this.status),
    this.detail,
    this.message,
    this.next,
  );

  update(row: RequestRow): void {
    const until = row.until ? `, until ${localTime(row.until)}` : "";
    this.node.dataset.status = row.status;
    setText(this.title, row.title);
    setText(this.status, row.status_text);
    setText(this.detail, row.detail + until);
    setText(this.message, row.message);
    this.next.hidden = !row.next_step;
    if (row.next_step) {
      setText(this.step, row.next_step.text);
      setText(this.link, row.next_step.link_text);
      this.link.href = row.next_step.url;
    }
  }
}
