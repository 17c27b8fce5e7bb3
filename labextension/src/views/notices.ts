/** Recent news in full, for whoever missed its notification. */

import { messageOf, type Notice } from "../api";
import { pageConfig } from "../page-transport";
import { saveEverywhere } from "../saving";
import { h, localTime, setText, type View, ViewList } from "./dom";

export const OPEN_OFFER = "Save all and open the offer";

/** Taking an offer up stops this server, from another tab. */
export const saveForOffer = () => saveEverywhere(pageConfig().baseUrl ?? "");

class NoticeView implements View<Notice> {
  private readonly message = h("div");
  private readonly time = h("div", { class: "hubslice-muted" });
  private readonly link = h("a", { target: "_blank", rel: "noopener" }, OPEN_OFFER);
  private readonly failure = h("div", { role: "alert" });
  readonly node = h("div", { class: "hubslice-note" }, this.message, this.link, this.time);

  constructor() {
    this.link.addEventListener("click", () => {
      this.failure.remove();
      saveForOffer().catch((error) => {
        setText(this.failure, messageOf(error));
        this.link.after(this.failure);
      });
    });
  }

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
