/** Shows each notice once, as a notification. */

import { Notification } from "@jupyterlab/apputils";
import { messageOf, type Notice, type Status } from "../api";
import type { Server } from "../feed";

const REMEMBERED = 200;
const INFO_MS = 15_000;
const KEEP_OPEN = { autoClose: false } as const;

interface Openers {
  panel(): void;
  upgradeForm(): void;
}

export function notify(server: Server, storageKey: string, open: Openers): void {
  const shown = new Shown(storageKey);
  const stopWarnings: string[] = [];
  let status: Status | null = null;

  const extend = (hours: number) =>
    server.api
      .extend(hours)
      .then(server.status.refresh, (error) => Notification.error(messageOf(error), KEEP_OPEN));

  const actionsFor = (notice: Notice): Notification.IAction[] => {
    const actions: Notification.IAction[] = [];
    const extension = status?.stop?.extension;
    if (notice.offers_upgrade && status?.can_request) {
      actions.push({ label: "Request upgrade", displayType: "accent", callback: open.upgradeForm });
    } else if (warnsOfStop(notice) && extension) {
      const callback = () => void extend(extension.hours);
      actions.push({ label: extension.text, displayType: "accent", callback });
    }
    return [...actions, { label: "Details", callback: open.panel }];
  };

  const announce = (notices: Notice[]) => {
    for (const notice of [...notices].reverse()) {
      if (!shown.add(notice.id)) continue;
      const autoClose = notice.level === "info" ? INFO_MS : false;
      const actions = actionsFor(notice);
      const id = Notification.emit(notice.message, notice.level, { autoClose, actions });
      if (warnsOfStop(notice)) stopWarnings.push(id);
    }
  };

  // Which buttons a notice gets depends on the status, so none is shown before that was asked.
  let asked = false;
  server.usage.follow(document.body, { show: (usage) => asked && announce(usage.notices) });
  server.status.follow(document.body, {
    show: (answer) => {
      const reprieved = status?.stop?.soon && !answer.stop?.soon;
      if (reprieved) for (const id of stopWarnings.splice(0)) Notification.dismiss(id);
      [status, asked] = [answer, true];
      announce(answer.notices);
    },
    fail: () => {
      asked = true;
    },
  });
}

function warnsOfStop(notice: Notice): boolean {
  return notice.level === "warning" && !notice.offers_upgrade;
}

/** What this browser has shown, in any of its tabs. */
class Shown {
  private readonly inThisTab = new Set<string>();

  constructor(private readonly key: string) {}

  /** Whether `id` is new. */
  add(id: string): boolean {
    if (this.inThisTab.has(id)) return false;
    this.inThisTab.add(id);
    try {
      const stored: string[] = JSON.parse(localStorage.getItem(this.key) ?? "[]");
      if (stored.includes(id)) return false;
      localStorage.setItem(this.key, JSON.stringify([...stored, id].slice(-REMEMBERED)));
    } catch {
      // With storage forbidden or full, a notice shows again after a reload.
    }
    return true;
  }
}
