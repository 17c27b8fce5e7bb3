/** The form that asks for an upgrade. */

import { type Api, type Choices, type Kind, messageOf } from "../api";
import { action } from "./action";
import { h, setText } from "./dom";
import { field } from "./field";
import { PreviewView } from "./preview";
import { WishFields } from "./wish";

const NOTHING_TO_REQUEST = "There is nothing for you to request.";
const NOT_ON_OFFER = "That cannot be asked for now. You can ask for one of these instead.";

export class RequestForm {
  private after: number | undefined;
  private readonly preview = new PreviewView(() => this.api.preview(this.wish.read()));
  private readonly wish: WishFields = new WishFields(() => {
    setText(this.notice, null);
    void this.preview.refresh();
  });
  private readonly reason = h("textarea", { rows: "2", maxlength: "1000" });
  private readonly fields = h(
    "div",
    { class: "hubslice-fields", hidden: "" },
    this.wish.node,
    field(
      "Reason",
      this.reason,
      h("div", { class: "hubslice-muted" }, "Your peak usage of the last hour goes with it."),
    ),
    this.preview.node,
  );
  private readonly notice = h("div", { class: "hubslice-note", role: "alert" }, "Loading…");
  private readonly send = h("button", { class: "hubslice-primary", hidden: "" }, "Send request");
  private readonly cancel = h("button", { type: "button" }, "Cancel");
  readonly node = h(
    "form",
    { class: "hubslice-form", "aria-label": "Upgrade" },
    this.fields,
    this.notice,
    h("div", { class: "hubslice-actions" }, this.send, this.cancel),
  );

  constructor(
    private readonly api: Api,
    /** Gets the id of the request, if one was sent. */
    private readonly close: (sent: number | null) => void,
  ) {
    this.cancel.addEventListener("click", () => close(null));
    this.node.addEventListener("keydown", (event) => {
      if (event.key === "Escape") close(null);
    });
    // Anywhere in a cell, JupyterLab cancels what Enter would do in a field.
    const spareEnter = (event: InputEvent) => {
      if (event.inputType === "insertLineBreak") event.stopPropagation();
    };
    this.node.addEventListener("beforeinput", spareEnter, true);
    this.node.addEventListener("submit", (event) => {
      event.preventDefault();
      void this.submit();
    });
  }

  /** Call once the form is on the page. */
  async open(kind: Kind | null, stopCode: string | null): Promise<void> {
    this.cancel.focus();
    let offered: Choices;
    try {
      offered = await this.api.choices();
    } catch (error) {
      setText(this.notice, messageOf(error));
      return;
    }
    setText(this.notice, offered.choices.length ? null : NOTHING_TO_REQUEST);
    if (!offered.choices.length) return;
    this.after = offered.after;
    this.wish.offer(offered);
    if (!this.wish.choose(kind, stopCode)) setText(this.notice, NOT_ON_OFFER);
    this.fields.hidden = this.send.hidden = false;
    // A slow hub must not pull the cursor back from wherever it has gone since.
    if (document.activeElement === this.cancel) this.wish.select.focus();
  }

  choose(kind: Kind | null, stopCode: string | null): void {
    this.wish.choose(kind, stopCode);
    this.wish.select.focus();
  }

  private readonly submit = action(this.notice, async () => {
    const { id } = await this.api.requestUpgrade({
      ...this.wish.read(),
      reason: this.reason.value,
      ...(this.after !== undefined && { after: this.after }),
    });
    this.close(id);
  });
}
