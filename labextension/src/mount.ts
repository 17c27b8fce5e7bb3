/** The dashboard in a cell's output. */

import { Api, type Transport } from "./api";
import { Dashboard } from "./dashboard";
import { connect } from "./feed";

/** Returns what takes it down again. */
export function mount(host: HTMLElement, transport: Transport): () => void {
  const mounted = new AbortController();
  const { node } = new Dashboard(connect(new Api(transport)), mounted.signal);
  node.classList.add("hubslice-widget");
  host.append(node);
  return () => {
    mounted.abort();
    node.remove();
  };
}
