/** Saves every open document, then goes to the hub's page that confirms a restart. */

import { pageConfig } from "../page-transport";
import { saveEverywhere } from "../saving";
import { action } from "./action";
import { h, setText, type View } from "./dom";

const LABEL = "Save all and restart…";

export class RestartView implements View<string | null> {
  private readonly button = h("button", { class: "hubslice-primary" }, LABEL);
  private readonly failure = h("div", {
    class: "hubslice-note",
    role: "alert",
    "data-level": "error",
  });
  private readonly anyway = h("a", { hidden: "" }, "Go on without saving");
  readonly node = h("div", { class: "hubslice-restart" }, this.button, this.failure, this.anyway);

  constructor() {
    const restart = action(this.failure, async () => {
      this.anyway.hidden = true;
      setText(this.button, "Saving…");
      try {
        await saveEverywhere(pageConfig().baseUrl ?? "");
        location.assign(this.anyway.href);
      } catch (error) {
        this.anyway.hidden = false;
        throw error;
      } finally {
        setText(this.button, LABEL);
      }
    });
    this.button.addEventListener("click", restart);
  }

  update(url: string | null): void {
    this.node.hidden = !url;
    if (url) this.anyway.href = url;
  }
}
