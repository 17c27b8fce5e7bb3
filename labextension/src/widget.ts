/** The entry point that anywidget loads for `hubslice.ResourceWidget`. */

import "./style/index.css";
import { Api } from "./api";
import { mountDashboard } from "./dashboard";
import { pageTransport } from "./page-transport";

function render({ el }: { el: HTMLElement }): (() => void) | undefined {
  const transport = pageTransport();
  if (transport) return mountDashboard(el, new Api(transport));
  el.textContent = "HubSlice shows live usage in JupyterLab and Jupyter Notebook 7.";
  return undefined;
}

export default { render };
