/** Shows each notice once as a notification, which goes when the notice is no longer sent. */

import { Notification } from "@jupyterlab/apputils";
import type { Notice, Status } from "../api";
import type { Server } from "../feed";
import { localText } from "../views/time";
import { actionsFor, type Openers } from "./notice-actions";
import { Shown } from "./shown";

const PASSING_MS = 15_000;

type Route = "requests" | "status" | "usage";

export function notify(server: Server, storageKey: string, open: Openers): void {
  const shown = new Shown(server.api, storageKey);
  const sent = new Map<Route, Notice[]>();
  const notifications = new Map<Notice["id"], NoticeNotification>();
  let status: Status | null = null;

  const current = (id: string) => [...sent.values()].flat().find((notice) => notice.id === id);
  const actions = (notice: Notice) => actionsFor(notice, status, server, open);

  const reconcile = () => {
    for (const [id, notification] of notifications) {
      const notice = current(id);
      if (notice) {
        notification.update(notice, actions(notice));
      } else {
        notification.dismiss();
        notifications.delete(id);
      }
    }
  };
  const receive = async (route: Route, notices: Notice[]) => {
    sent.set(route, notices);
    reconcile();
    for (const { id } of (await shown.claim(notices)).reverse()) {
      // It may have gone while the server was asked.
      const notice = current(id);
      if (notice) notifications.set(id, new NoticeNotification(notice, actions(notice)));
    }
  };

  server.requests.follow(document.body, { show: (it) => receive("requests", it.notices) });
  // Which buttons a notice gets depends on the status, so none is shown before that was asked.
  let asked = false;
  server.usage.follow(document.body, { show: (it) => asked && receive("usage", it.notices) });
  server.status.follow(document.body, {
    show: (answer) => {
      [status, asked] = [answer, true];
      void receive("status", answer.notices);
    },
    fail: () => {
      asked = true;
    },
  });
  server.ending.listen((ending) => {
    if (!ending) return;
    sent.clear();
    reconcile();
  });
}

class NoticeNotification {
  private readonly id: string;
  private content: string;

  constructor(notice: Notice, actions: Notification.IAction[]) {
    const awaitsOwner = notice.standing || (notice.request !== null && notice.pinned);
    const passing = ["info", "success"].includes(notice.level) && !awaitsOwner;
    const autoClose = passing ? PASSING_MS : false;
    this.id = Notification.emit(localText(notice.parts), notice.level, { autoClose, actions });
    this.content = contentOf(notice, actions);
  }

  update(notice: Notice, actions: Notification.IAction[]): void {
    const content = contentOf(notice, actions);
    if (content === this.content || !this.isOnScreen) return;
    this.content = content;
    Notification.update({ id: this.id, message: localText(notice.parts), actions });
  }

  dismiss(): void {
    Notification.dismiss(this.id);
  }

  /** An update would bring back one that the person has hidden. */
  private get isOnScreen(): boolean {
    const toast = `.Toastify__toast[id="${this.id}"]:not([class*="-exit"])`;
    return document.querySelector(`${toast}, .jp-Notification-Center`) !== null;
  }
}

function contentOf(notice: Notice, actions: Notification.IAction[]): string {
  return JSON.stringify([localText(notice.parts), actions]);
}
