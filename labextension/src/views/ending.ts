/** Why the server has stopped, and the way back to the hub. */

import type { Ending } from "../ending";
import { h, setText, type View } from "./dom";
import { localText } from "./time";

export const ENDED = "Your server has stopped";
export const BACK_TO_HUB = "Open the hub in a new tab";

export class EndingView implements View<Ending | null> {
  private readonly cause = h("div");
  private readonly link = h("a", { target: "_blank", rel: "noopener" }, BACK_TO_HUB);
  readonly node = h(
    "div",
    { class: "hubslice-note", "data-level": "error", hidden: "" },
    h("div", { class: "hubslice-title" }, ENDED),
    this.cause,
    this.link,
  );

  update(ending: Ending | null): void {
    this.node.hidden = !ending;
    setText(this.cause, ending && localText(ending.parts));
    if (ending) this.link.href = ending.url;
  }
}
