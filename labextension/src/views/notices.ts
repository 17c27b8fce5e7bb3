/** Recent news in full, for whoever missed its notification. */

import type { Notice } from "../api";
import { h, localTime, setText, type View, ViewList } from "./dom";

export const OPEN_OFFER = "Open the offer";

class NoticeView implements View<Notice> {
  private readonly message = h("div");
  private readonly time = h("div", { class: "hubslice-muted" });
  private readonly link = h("a", { target: "_blank", rel: "noopener" }, OPEN_OFFER);
  readonly node = h("div", { class: "hubslice-note" }, this.message, this.link, this.time);

  update(notice: Notice): void {
    this.node.dataset.level = notice.level;
    setText(this.message, notice.message);
    this.link.hidden = !notice.url;
    if (notice.url) this.link.href = notice.url;
    setText(this.time, localTime(notice.at));
  }
}

export class NoticesView extends ViewList<Notice> {
  constructor() {
    super(h("div"), () => new NoticeView());
  }

  override update(notices: Notice[]): void {
    super.update(notices.filter((notice) => notice.pinned));
  }
}
