/** Why the server has stopped, and the way back. */

import type { Ending } from "../ending";
import { h, setText, type View } from "./dom";
import { localText } from "./time";

export class EndingView implements View<Ending | null> {
  private readonly title = h("div", { class: "hubslice-title" });
  private readonly cause = h("div");
  private readonly link = h("a", { target: "_blank", rel: "noopener" });
  readonly node = h(
    "div",
    { class: "hubslice-note", "data-level": "error", hidden: "" },
    this.title,
    this.cause,
    this.link,
  );

  update(ending: Ending | null): void {
    this.node.hidden = !ending;
    setText(this.title, ending?.title ?? null);
    setText(this.link, ending?.link.text ?? null);
    setText(this.cause, ending && localText(ending.parts));
    if (ending) this.link.href = ending.link.url;
  }
}
