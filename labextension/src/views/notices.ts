/** Notices in full, for whoever missed their notifications. */

import { messageOf, type Notice } from "../api";
import { pageConfig } from "../page-transport";
import { saveEverywhere } from "../saving";
import { h, setText, type View, ViewList } from "./dom";
import { localText, localTime } from "./time";

interface Link {
  url: string;
  text: string;
  /** To run as the link is followed. */
  prepare?(): Promise<void>;
}

export function linkOf({ kind, url }: Notice): Link | null {
  if (!url) return null;
  if (kind !== "offer") return { url, text: "Open in the hub" };
  // Taking an offer up stops this server, from another tab.
  const prepare = () => saveEverywhere(pageConfig().baseUrl ?? "");
  return { url, text: "Save all and open the offer", prepare };
}

class NoticeView implements View<Notice> {
  private target: Link | null = null;
  private readonly message = h("div");
  private readonly time = h("div", { class: "hubslice-muted" });
  private readonly link = h("a", { target: "_blank", rel: "noopener" });
  private readonly failure = h("div", { role: "alert" });
  readonly node = h("div", { class: "hubslice-note" }, this.message, this.link, this.time);

  constructor() {
    this.link.addEventListener("click", () => {
      this.failure.remove();
      this.target?.prepare?.().catch((error) => {
        setText(this.failure, messageOf(error));
        this.link.after(this.failure);
      });
    });
  }

  update(notice: Notice): void {
    this.node.dataset.level = notice.level;
    setText(this.message, localText(notice.parts));
    this.target = linkOf(notice);
    this.link.hidden = !this.target;
    setText(this.link, this.target?.text ?? null);
    if (this.target) this.link.href = this.target.url;
    const isDated = notice.parts.some((part) => typeof part !== "string" && part.at === notice.at);
    setText(this.time, isDated ? null : localTime(notice.at));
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
