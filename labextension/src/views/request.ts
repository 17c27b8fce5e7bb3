/** One upgrade request: where it stands, and what can be done about it. */

import type { Api, RequestRow } from "../api";
import { action } from "./action";
import { h, setText, type View } from "./dom";
import { RestartView } from "./restart";
import { localTime } from "./time";

export class RequestView implements View<RequestRow> {
  private readonly title = h("span", { class: "hubslice-title" });
  private readonly status = h("span", { class: "hubslice-status" });
  private readonly reason = h("div", { class: "hubslice-muted hubslice-reason" });
  private readonly verdict = h("div");
  private readonly message = h("div", { class: "hubslice-message" });
  private readonly progress = h("div");
  private readonly withdraw = h("button", { class: "hubslice-small" }, "Withdraw");
  private readonly dismiss = h("button", { class: "hubslice-small" }, "Dismiss");
  private readonly line = h("a", { target: "_blank", rel: "noopener" }, "Wait in line");
  private readonly failure = h("div", { class: "hubslice-note", role: "alert" });
  private readonly restart = new RestartView();
  readonly node = h(
    "div",
    { class: "hubslice-request" },
    h("div", { class: "hubslice-row" }, this.title, this.status),
    this.reason,
    this.verdict,
    this.message,
    this.progress,
    this.line,
    this.restart.node,
    this.withdraw,
    this.dismiss,
    this.failure,
  );

  constructor(api: Api, id: number, onRemoved: () => void) {
    const withdraw = action(this.failure, () => api.withdraw(id).then(onRemoved));
    const dismiss = action(this.failure, () => api.dismiss(id).then(onRemoved));
    this.withdraw.addEventListener("click", withdraw);
    this.dismiss.addEventListener("click", dismiss);
  }

  update(row: RequestRow): void {
    const until = row.until_label && row.until && `${row.until_label} ${localTime(row.until)}.`;
    this.node.dataset.status = row.status;
    setText(this.title, row.title);
    setText(this.status, row.status_text);
    setText(this.reason, row.reason);
    setText(this.verdict, row.verdict);
    this.verdict.hidden = !row.verdict;
    setText(this.message, row.message);
    setText(this.progress, [row.progress, until].filter(Boolean).join(" "));
    this.progress.hidden = !row.progress && !until;
    this.withdraw.hidden = !row.can_withdraw;
    this.dismiss.hidden = !row.can_dismiss;
    this.line.hidden = !row.line_url;
    if (row.line_url) this.line.href = row.line_url;
    this.restart.update(row.line_url ? null : row.restart_url);
  }
}
