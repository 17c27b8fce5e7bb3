/** One dialog that says why the server has stopped, in place of JupyterLab's own, which cannot. */

import type { JupyterFrontEnd } from "@jupyterlab/application";
import { Dialog } from "@jupyterlab/apputils";
import { Widget } from "@lumino/widgets";
import type { Ending } from "../ending";
import type { Server } from "../feed";
import { h, setText } from "../views/dom";
import { BACK_TO_HUB, ENDED } from "../views/ending";
import { localText } from "../views/time";

const UNSAVED = "This tab stays open, so that you can copy anything that was not saved.";

/** Call once the application has started. */
export function explainEnding(app: JupyterFrontEnd, server: Server): void {
  let ours: EndingDialog | null = null;
  let labs: Dialog<unknown> | null = null;

  onConnectionLost(app, (dialog) => {
    labs = dialog ?? labs;
    if (server.ending.hasEnded) labs?.reject();
    else server.status.refresh();
  });
  server.ending.listen((ending) => {
    if (ending) {
      labs?.reject();
      // Once it is closed it stays closed, since it covers the work that is to be copied.
      ours ??= new EndingDialog();
      ours.update(ending);
    } else {
      ours?.close();
      ours = null;
    }
  });
}

/**
 * Calls back with the dialog that the application's `IConnectionLost` has just made, if any.
 * Providing that token instead would take it from the hub's extension, or from a site's own, in
 * every other case too. The application listened to this signal first, so its dialog exists by
 * now, and is not drawn yet.
 */
function onConnectionLost(
  app: JupyterFrontEnd,
  callback: (dialog: Dialog<unknown> | null) => void,
): void {
  let justMade: Dialog<unknown> | null = null;
  Dialog.tracker.widgetAdded.connect((_, dialog) => {
    justMade = dialog;
    queueMicrotask(() => {
      justMade = null;
    });
  });
  app.serviceManager.connectionFailure.connect(() => callback(justMade));
}

class EndingDialog {
  private url = "";
  private readonly cause = h("p");
  private readonly dialog = new Dialog({
    title: ENDED,
    body: new Widget({
      node: h("div", { class: "hubslice-ending" }, this.cause, h("p", {}, UNSAVED)),
    }),
    buttons: [Dialog.cancelButton({ label: "Close" }), Dialog.okButton({ label: BACK_TO_HUB })],
  });

  constructor() {
    this.dialog.node.ariaLabel = ENDED;
    void this.dialog.launch().then(({ button }) => {
      if (button.accept) window.open(this.url, "_blank", "noopener");
    });
  }

  update(ending: Ending): void {
    this.url = ending.url;
    setText(this.cause, localText(ending.parts));
  }

  close(): void {
    this.dialog.reject();
  }
}
