/** The buttons of a notice's notification. */

import { Dialog, Notification, showDialog } from "@jupyterlab/apputils";
import { type Kind, messageOf, type Notice, type Status } from "../api";
import type { Server } from "../feed";
import { isSecondClick } from "../views/action";
import { linkOf } from "../views/notices";
import { reprieveOf } from "../views/stop";
import { localText } from "../views/time";

/** JupyterLab cuts a notification at this length. */
const LONGEST = 140;

export interface Openers {
  panel(request: number | null): void;
  upgradeForm(kind: Kind, stopCode: string | null): void;
}

export function actionsFor(
  notice: Notice,
  status: Status | null,
  server: Server,
  open: Openers,
): Notification.IAction[] {
  const follow = (call?: Promise<unknown>) => void call?.then(server.status.refresh, showFailure);
  const remedies: Notification.IAction[] = [];
  const { upgrade } = notice;
  const link = linkOf(notice);
  const reprieve = reprieveOf(status?.stops.find((stop) => stop.code === notice.code));

  if (reprieve) {
    remedies.push({ label: reprieve.text, callback: () => follow(reprieve.ask(server.api)) });
  }
  if (upgrade && status?.can_request) {
    const label = upgrade === "hours" ? "Ask for more time" : "Request upgrade";
    remedies.push({ label, callback: () => open.upgradeForm(upgrade, notice.code) });
  }
  if (link) {
    // In a tab of its own, since this one may hold work that cannot be saved.
    const callback = () => {
      follow(link.prepare?.());
      window.open(link.url, "_blank", "noopener");
    };
    remedies.push({ label: link.text, callback });
  }
  // There is room for one. The panel has the others.
  const remedy = remedies.slice(0, 1).map((it) => ({ ...it, displayType: "accent" as const }));
  const details = { label: "Details", callback: () => open.panel(notice.request) };
  return [...remedy, ...readAll(localText(notice.parts)), details].map(once);
}

/** A notification is still there to be clicked while it slides away. */
function once(action: Notification.IAction): Notification.IAction {
  const callback = (event: MouseEvent) =>
    isSecondClick(event) ? event.preventDefault() : action.callback(event);
  return { ...action, callback };
}

function showFailure(error: unknown): void {
  const message = messageOf(error);
  Notification.error(message, { autoClose: false, actions: readAll(message) });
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
