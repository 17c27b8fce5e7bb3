/** The "Request upgrade" button, the form that it opens, and the person's requests. */

import type { Api, Kind, RequestRow, Requests } from "../api";
import { h, type View } from "./dom";
import { KeyedList } from "./keyed-list";
import { RequestView } from "./request";
import { RequestForm } from "./request-form";

export class UpgradeView implements View<Requests> {
  private form: RequestForm | null = null;
  private wanted: number | null = null;
  private readonly button = h("button", { class: "hubslice-primary" }, "Request upgrade");
  private readonly requests = new KeyedList<RequestRow>(
    h("div", { class: "hubslice-requests", "aria-live": "polite" }),
    (id) => new RequestView(this.api, id, () => this.afterRemoval()),
  );
  readonly node = h(
    "div",
    { class: "hubslice-upgrade", hidden: "" },
    this.button,
    this.requests.node,
  );

  constructor(
    private readonly api: Api,
    private readonly onChanged: () => void,
  ) {
    this.button.addEventListener("click", () => this.openForm(null));
  }

  update({ rows, can_request }: Requests): void {
    this.node.hidden = !can_request;
    this.requests.update(rows);
    if (this.wanted !== null)
      this.requests.nodeOf(this.wanted)?.scrollIntoView({ block: "nearest" });
    this.wanted = null;
  }

  /** Scrolls to a request at the next answer, since a panel that was closed may not have it yet. */
  reveal(id: number): void {
    this.wanted = id;
  }

  /** Opens the form, or returns to it if it is open, on the first choice of this kind. */
  openForm(kind: Kind | null, stopCode: string | null = null): void {
    this.node.hidden = false;
    if (this.form) {
      this.form.choose(kind, stopCode);
      return;
    }
    const form = new RequestForm(this.api, (sent) => {
      const hadFocus = form.node.contains(document.activeElement);
      this.form = null;
      form.node.replaceWith(this.button);
      if (hadFocus) this.button.focus();
      if (sent === null) return;
      this.reveal(sent);
      this.onChanged();
    });
    this.form = form;
    this.button.replaceWith(form.node);
    void form.open(kind, stopCode).then(() => form.node.scrollIntoView({ block: "nearest" }));
  }

  private afterRemoval(): void {
    // The button that had the focus is about to go.
    if (this.requests.node.contains(document.activeElement)) {
      this.node.querySelector<HTMLElement>("select, button")?.focus();
    }
    this.onChanged();
  }
}
