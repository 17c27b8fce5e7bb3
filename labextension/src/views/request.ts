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
  private readonly message = h("div", { class: "hubslice-message" });
  private readonly progress = h("div");
  private readonly withdraw = h("button", { class: "hubslice-small" }, "Withdraw");
  private readonly failure = h("div", { class: "hubslice-note", role: "alert" });
  private readonly restart = new RestartView();
  readonly node = h(
    "div",
    { class: "hubslice-request" },
    h("div", { class: "hubslice-row" }, this.title, this.status),
    this.reason,
    this.message,
    this.progress,
    this.withdraw,
    this.failure,
    this.restart.node,
  );

  constructor(api: Api, id: number, onWithdrawn: () => void) {
    const withdraw = action(this.failure, () => api.withdraw(id).then(onWithdrawn));
    this.withdraw.addEventListener("click", withdraw);
  }

  update(row: RequestRow): void {
    const until = row.until_label && row.until && `${row.until_label} ${localTime(row.until)}.`;
    this.node.dataset.status = row.status;
    setText(this.title, row.title);
    setText(this.status, row.status_text);
    setText(this.reason, row.reason);
    setText(this.message, row.message);
    setText(this.progress, [row.progress, until].filter(Boolean).join(" "));
    this.progress.hidden = !row.progress && !until;
    this.withdraw.hidden = !row.can_withdraw;
    this.restart.update(row.restart_url);
  }
}
