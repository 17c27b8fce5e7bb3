/** Shows each notice once, as a notification. */

import { Dialog, Notification, showDialog } from "@jupyterlab/apputils";
import { type Kind, messageOf, type Notice, type Status } from "../api";
import type { Server } from "../feed";
import { OPEN_OFFER, saveForOffer } from "../views/notices";
import { reprieveOf } from "../views/stop";

const REMEMBERED = 200;
const INFO_MS = 15_000;
/** JupyterLab cuts a notification at this length. */
const LONGEST = 140;
const KEEP_OPEN = { autoClose: false } as const;

interface Openers {
  panel(request: number | null): void;
  upgradeForm(kind: Kind): void;
}

export function notify(server: Server, storageKey: string, open: Openers): void {
  const shown = new Shown(storageKey);
  const stopWarnings: string[] = [];
  const requestNews = new Map<number, string>();
  const offers = new Map<string, string>();
  let status: Status | null = null;

  const follow = (call: Promise<unknown>) =>
    call.then(server.status.refresh, (error) => {
      const message = messageOf(error);
      Notification.error(message, { ...KEEP_OPEN, actions: readAll(message) });
    });

  const actionsFor = (notice: Notice): Notification.IAction[] => {
    const actions: Notification.IAction[] = [];
    const reprieve = reprieveOf(status?.stop);
    const { upgrade, url } = notice;
    if (url) {
      // In a tab of its own, since this one may hold work that cannot be saved.
      const callback = () => {
        void follow(saveForOffer());
        window.open(url, "_blank", "noopener");
      };
      actions.push({ label: OPEN_OFFER, displayType: "accent", callback });
    } else if (upgrade && status?.can_request) {
      const callback = () => open.upgradeForm(upgrade);
      actions.push({ label: "Request upgrade", displayType: "accent", callback });
    } else if (notice.warns_of_stop && reprieve) {
      const callback = () => void follow(reprieve.ask(server.api));
      actions.push({ label: reprieve.text, displayType: "accent", callback });
    }
    const details = { label: "Details", callback: () => open.panel(notice.request) };
    return [...actions, ...readAll(notice.message), details];
  };

  const announce = (notices: Notice[]) => {
    for (const notice of [...notices].reverse()) {
      if (!shown.add(notice.id)) continue;
      const awaitsOwner = notice.url || (notice.request !== null && notice.pinned);
      const passing = ["info", "success"].includes(notice.level) && !awaitsOwner;
      const autoClose = passing ? INFO_MS : false;
      const actions = actionsFor(notice);
      const id = Notification.emit(notice.message, notice.level, { autoClose, actions });
      if (notice.warns_of_stop) stopWarnings.push(id);
      if (notice.url) offers.set(notice.id, id);
      if (notice.request === null) continue;
      const overtaken = requestNews.get(notice.request);
      if (overtaken) Notification.dismiss(overtaken);
      requestNews.set(notice.request, id);
    }
  };

  server.requests.follow(document.body, { show: (answer) => announce(answer.notices) });

  // Which buttons a notice gets depends on the status, so none is shown before that was asked.
  let asked = false;
  server.usage.follow(document.body, { show: (usage) => asked && announce(usage.notices) });
  server.status.follow(document.body, {
    show: (answer) => {
      const reprieved = status?.stop?.soon && !answer.stop?.soon;
      if (reprieved) for (const id of stopWarnings.splice(0)) Notification.dismiss(id);
      for (const [offer, id] of offers) {
        if (answer.notices.some((notice) => notice.id === offer)) continue;
        Notification.dismiss(id);
        offers.delete(offer);
      }
      [status, asked] = [answer, true];
      announce(answer.notices);
    },
    fail: () => {
      asked = true;
    },
  });
}

/** A button that shows the whole of a message, if it is too long for a notification. */
function readAll(message: string): Notification.IAction[] {
  const callback = (event: MouseEvent) => {
    // The notification stays, with its other buttons.
    event.preventDefault();
    const buttons = [Dialog.okButton({ label: "Close" })];
    void showDialog({ title: "Notice", body: message, buttons });
  };
  return message.length > LONGEST ? [{ label: "Read all", callback }] : [];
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
