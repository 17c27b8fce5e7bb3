/** The extension for JupyterLab and Notebook 7: a panel, a status bar item and notifications. */

import "../style/lab.css";
import {
  ILayoutRestorer,
  type JupyterFrontEnd,
  type JupyterFrontEndPlugin,
} from "@jupyterlab/application";
import { ICommandPalette } from "@jupyterlab/apputils";
import { IRenderMimeRegistry } from "@jupyterlab/rendermime";
import { IStatusBar } from "@jupyterlab/statusbar";
import { LabIcon } from "@jupyterlab/ui-components";
import { Widget } from "@lumino/widgets";
import { Api, type Kind } from "../api";
import { Dashboard } from "../dashboard";
import { connect } from "../feed";
import { pageConfig, pageTransport } from "../page-transport";
import { offerSaving } from "../saving";
import { summaryButton } from "../views/summary";
import { saveDocuments } from "./documents";
import { explainEnding } from "./ending-dialog";
import { reportInput } from "./input";
import { notify } from "./notifications";
import { drawOutputs } from "./output";

const OPEN = "hubslice:open";

const icon = new LabIcon({
  name: "hubslice:gauge",
  svgstr: `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 24 24">
    <path class="jp-icon3" fill="#616161" d="M3.3 19.5a10.5 10.5 0 1 1 17.4 0l-2.1-1.4a8 8 0 1 0-13.2 0z
      M17 8l-3.2 6.9a2.2 2.2 0 1 1-3.1-3z"/></svg>`,
});

function activate(
  app: JupyterFrontEnd,
  statusBar: IStatusBar | null,
  palette: ICommandPalette | null,
  restorer: ILayoutRestorer | null,
  renderers: IRenderMimeRegistry | null,
): void {
  const transport = pageTransport();
  if (!transport) return;
  const server = connect(new Api(transport));
  reportInput(server.api);
  if (renderers) drawOutputs(renderers, transport);

  const dashboard = new Dashboard(server);
  const panel = new Widget();
  panel.id = "hubslice-panel";
  panel.addClass("hubslice-panel");
  panel.title.icon = icon;
  panel.title.caption = "Resources";
  panel.node.role = "region";
  panel.node.ariaLabel = "Resources";
  panel.node.append(dashboard.node);
  app.shell.add(panel, "right", { rank: 50 });
  restorer?.add(panel, panel.id);

  const open = () => app.shell.activateById(panel.id);
  app.commands.addCommand(OPEN, { label: "Show Resources and Quota", execute: open });
  palette?.addItem({ command: OPEN, category: "HubSlice" });

  const item = new Widget();
  item.id = "hubslice-summary";
  item.node.append(summaryButton(server, open));
  // Notebook 7 has no status bar.
  if (statusBar) statusBar.registerStatusItem(item.id, { item, align: "left", rank: 100 });
  else app.shell.add(item, "menu", { rank: 10_001 });

  const baseUrl = pageConfig().baseUrl ?? "";
  offerSaving(baseUrl, () => saveDocuments(app.shell));

  const openers = {
    panel: (request: number | null) => {
      open();
      if (request !== null) dashboard.upgrade.reveal(request);
      server.requests.refresh();
    },
    upgradeForm: (kind: Kind, stopCode: string | null) => {
      open();
      dashboard.upgrade.openForm(kind, stopCode);
    },
  };
  // A notification that comes while the page is still loading is never drawn.
  void app.restored.then(() => notify(server, `hubslice:shown:${baseUrl}`, openers));
  void app.started.then(() => explainEnding(app, server));
}

export default {
  id: "hubslice:plugin",
  description: "Shows what this server uses, beside the quota.",
  autoStart: true,
  optional: [IStatusBar, ICommandPalette, ILayoutRestorer, IRenderMimeRegistry],
  activate,
} satisfies JupyterFrontEndPlugin<void>;
