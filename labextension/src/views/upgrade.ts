/** The "Request upgrade" button, the form that it opens, and the person's requests. */

import type { Api, Requests } from "../api";
import { h, type View, ViewList } from "./dom";
import { RequestView } from "./request";
import { RequestForm } from "./request-form";

export class UpgradeView implements View<Requests> {
  private readonly button = h("button", { class: "hubslice-primary" }, "Request upgrade");
  private readonly requests = new ViewList(
    h("div", { class: "hubslice-requests", "aria-live": "polite" }),
    () => new RequestView(),
  );
  readonly node = h(
    "div",
    { class: "hubslice-upgrade", hidden: "" },
    this.button,
    this.requests.node,
  );

  constructor(
    private readonly api: Api,
    private readonly onSent: () => void,
  ) {
    this.button.addEventListener("click", () => this.openForm());
  }

  update({ rows, can_request }: Requests): void {
    this.node.hidden = !can_request;
    this.requests.update(rows);
  }

  /** Opens the form, or returns to it if it is open. */
  openForm(): void {
    this.node.hidden = false;
    if (!this.node.contains(this.button)) {
      this.node.querySelector("select")?.focus();
      return;
    }
    const form = new RequestForm(this.api, (sent) => {
      const hadFocus = form.node.contains(document.activeElement);
      form.node.replaceWith(this.button);
      if (hadFocus) this.button.focus();
      if (sent) this.onSent();
    });
    this.button.replaceWith(form.node);
    void form.open().then(() => form.node.scrollIntoView({ block: "nearest" }));
  }
}
