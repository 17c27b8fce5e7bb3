/** The entry point that anywidget loads for `hubslice.ResourceWidget`. */

import "./style/index.css";
import { mount } from "./mount";
import { pageTransport } from "./page-transport";

function render({ el }: { el: HTMLElement }): (() => void) | undefined {
  const transport = pageTransport();
  if (!transport) {
    el.textContent = "HubSlice shows live usage in JupyterLab and Jupyter Notebook 7.";
    return undefined;
  }
  return mount(el, transport);
}

export default { render };
