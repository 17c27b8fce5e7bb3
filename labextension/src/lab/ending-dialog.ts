/** One dialog that says why the server has stopped, in place of JupyterLab's own, which cannot. */

import type { JupyterFrontEnd } from "@jupyterlab/application";
import { Dialog } from "@jupyterlab/apputils";
import { Widget } from "@lumino/widgets";
import type { Ending } from "../ending";
import type { Server } from "../feed";
import { h, setText } from "../views/dom";
import { localText } from "../views/time";

const UNSAVED = "This tab stays open, so that you can copy anything that was not saved.";

/** Call once the application has started. */
export function explainEnding(app: JupyterFrontEnd, server: Server): void {
  let ours: EndingDialog | null = null;
  let labs: Dialog<unknown> | null = null;

  onConnectionLost(app, (dialog) => {
    labs = dialog ?? labs;
    if (server.ending.current) labs?.reject();
    else server.status.refresh();
  });
  server.ending.listen((ending) => {
    if (ours?.title !== ending?.title) {
      ours?.close();
      ours = null;
    }
    if (!ending) return;
    labs?.reject();
    // Once it is closed it stays closed, since it covers the work that is to be copied.
    ours ??= new EndingDialog(ending);
    ours.update(ending);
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
  readonly title: string;
  private readonly cause = h("p");
  private readonly dialog: Dialog<unknown>;

  constructor({ title, link }: Ending) {
    this.title = title;
    this.dialog = new Dialog({
      title,
      body: new Widget({
        node: h("div", { class: "hubslice-ending" }, this.cause, h("p", {}, UNSAVED)),
      }),
      buttons: [Dialog.cancelButton({ label: "Close" }), Dialog.okButton({ label: link.text })],
    });
    this.dialog.node.ariaLabel = title;
    void this.dialog.launch().then(({ button }) => {
      if (button.accept) window.open(link.url, "_blank", "noopener");
    });
  }

  update(ending: Ending): void {
    setText(this.cause, localText(ending.parts));
  }

  close(): void {
    this.dialog.reject();
  }
}
