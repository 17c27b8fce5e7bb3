/** The form that asks for a template. The hub checks what is sent; the limits here are a courtesy. */

import { type Api, messageOf, type Template } from "../api";
import { action } from "./action";
import { h, setText } from "./dom";

const NOTHING_TO_REQUEST = "There are no templates for you to request.";

export class RequestForm {
  private templates: Template[] = [];
  private readonly template = h("select", { required: "" });
  private readonly summary = h("div", { class: "hubslice-muted" });
  private readonly hours = h("input", {
    type: "number",
    value: "4",
    min: "0.01",
    max: "720",
    step: "any",
    required: "",
  });
  private readonly reason = h("textarea", { rows: "2", maxlength: "1000" });
  private readonly fields = h(
    "div",
    { class: "hubslice-fields", hidden: "" },
    field("Template", this.template, this.summary),
    field("Hours", this.hours),
    field("Reason", this.reason),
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
    private readonly close: (sent: boolean) => void,
  ) {
    this.template.addEventListener("change", () => this.showSummary());
    this.cancel.addEventListener("click", () => close(false));
    this.node.addEventListener("keydown", (event) => {
      if (event.key === "Escape") close(false);
    });
    this.node.addEventListener("submit", (event) => {
      event.preventDefault();
      void this.submit();
    });
  }

  /** Call once the form is on the page. */
  async open(): Promise<void> {
    this.cancel.focus();
    try {
      const { templates } = await this.api.templates();
      this.templates = templates.filter((template) => template.requestable);
    } catch (error) {
      setText(this.notice, messageOf(error));
      return;
    }
    setText(this.notice, this.templates.length ? null : NOTHING_TO_REQUEST);
    if (!this.templates.length) return;
    this.template.append(...this.templates.map((t) => new Option(t.display_name, t.name)));
    this.showSummary();
    this.fields.hidden = this.send.hidden = false;
    // A slow hub must not pull the cursor back from wherever it has gone since.
    if (document.activeElement === this.cancel) this.template.focus();
  }

  private showSummary(): void {
    setText(this.summary, this.templates[this.template.selectedIndex]?.summary ?? null);
  }

  private readonly submit = action(this.notice, async () => {
    await this.api.requestUpgrade({
      template: this.template.value,
      hours: this.hours.valueAsNumber,
      reason: this.reason.value,
    });
    this.close(true);
  });
}

function field(label: string, control: HTMLElement, ...hints: HTMLElement[]): HTMLElement {
  // Each widget loads its own copy of this module, so a counter would repeat itself.
  control.id = `hubslice-${Math.random().toString(36).slice(2)}`;
  return h("div", {}, h("label", { for: control.id }, label), control, ...hints);
}
