/** The entry point that anywidget loads for `hubslice.ResourceWidget`. */

import "./style/index.css";
import { Api } from "./api";
import { Dashboard } from "./dashboard";
import { connect } from "./feed";
import { pageTransport } from "./page-transport";

function render({ el }: { el: HTMLElement }): (() => void) | undefined {
  const transport = pageTransport();
  if (!transport) {
    el.textContent = "HubSlice shows live usage in JupyterLab and Jupyter Notebook 7.";
    return undefined;
  }
  const mounted = new AbortController();
  const { node } = new Dashboard(connect(new Api(transport)), mounted.signal);
  node.classList.add("hubslice-widget");
  el.append(node);
  return () => {
    mounted.abort();
    node.remove();
  };
}

export default { render };
