/** What would come of the request as it is typed. */

import { messageOf, type Preview } from "../api";
import { h, setText } from "./dom";

const TYPING_PAUSE_MS = 200;
const LEVELS: Record<Preview["outcome"], string> = {
  allowed: "success",
  automatic: "success",
  needs_approval: "info",
  never_fits: "error",
};

export class PreviewView {
  readonly node = h("div", { class: "hubslice-note hubslice-preview", role: "status" });
  private turn = 0;

  constructor(private readonly ask: () => Promise<Preview>) {}

  async refresh(): Promise<void> {
    const turn = ++this.turn;
    // The last verdict was on something else, so it must not stay up meanwhile.
    this.show("Checking…", "info");
    await new Promise((resume) => setTimeout(resume, TYPING_PAUSE_MS));
    if (turn !== this.turn) return;
    try {
      const { message, outcome } = await this.ask();
      if (turn === this.turn) this.show(message, LEVELS[outcome]);
    } catch (error) {
      if (turn === this.turn) this.show(messageOf(error), "warning");
    }
  }

  private show(text: string, level: string): void {
    setText(this.node, text);
    this.node.dataset.level = level;
  }
}
