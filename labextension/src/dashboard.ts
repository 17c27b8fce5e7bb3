/** The whole view: usage, quota, then upgrades. It knows nothing of what it is mounted in. */

import type { Api } from "./api";
import { Poll, watchVisibility } from "./poll";
import { h } from "./views/dom";
import { FiguresView } from "./views/figures";
import { UpgradeView } from "./views/upgrade";

/** Draws into `host`, and returns a function that removes all trace. */
export function mountDashboard(host: HTMLElement, api: Api): () => void {
  const usage = new FiguresView("hubslice-usage");
  const quota = new FiguresView("hubslice-quota");
  const upgrade = new UpgradeView(api, () => requestsPoll.refresh());
  const root = h("div", { class: "hubslice-widget" }, usage.node, quota.node, upgrade.node);
  usage.update({ groups: [], note: "Measuring…" });

  const requestsPoll = new Poll(api.requests, (answer) => upgrade.update(answer));
  const polls = [
    new Poll(
      api.usage,
      (answer) => usage.update(answer),
      (message) => usage.markStale(message),
    ),
    new Poll(api.quota, (answer) => quota.update(answer)),
    requestsPoll,
  ];

  const mounted = new AbortController();
  const setActive = (visible: boolean) => {
    for (const poll of polls) poll.setActive(visible);
  };
  watchVisibility(root, setActive, mounted.signal);
  host.append(root);
  return () => {
    mounted.abort();
    root.remove();
  };
}
