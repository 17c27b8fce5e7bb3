/**
 * Draws `hubslice.ResourceWidget` from a cell's output alone. A widget's model ends with its
 * kernel, so a saved notebook would otherwise open on "model not found".
 */

import type { IRenderMime, IRenderMimeRegistry } from "@jupyterlab/rendermime";
import { Widget } from "@lumino/widgets";
import type { Transport } from "../api";
import { mount } from "../mount";

/** As in `hubslice.in_kernel.widget`. */
const MIME_TYPE = "application/vnd.hubslice.resources+json";
/** Lower goes first, and ipywidgets has -10. */
const RANK = -20;

class Output extends Widget implements IRenderMime.IRenderer {
  constructor(transport: Transport) {
    super();
    this.disposed.connect(mount(this.node, transport));
  }

  async renderModel(): Promise<void> {}
}

export function drawOutputs(registry: IRenderMimeRegistry, transport: Transport): void {
  const createRenderer = () => new Output(transport);
  // Safe in a notebook that is not trusted, since nothing is read from it.
  registry.addFactory({ safe: true, mimeTypes: [MIME_TYPE], createRenderer }, RANK);
}
