/** The whole view: news, usage, kernels, quota, then upgrades. The panel and the widget mount it. */

import type { Figures, Status, Usage } from "./api";
import type { Server } from "./feed";
import { ignoreSecondClicks } from "./views/action";
import { AdviceView } from "./views/advice";
import { h } from "./views/dom";
import { EndingView } from "./views/ending";
import { FiguresView } from "./views/figures";
import { KernelsView } from "./views/kernels";
import { NoticesView } from "./views/notices";
import { spanSwitch } from "./views/span-switch";
import { StopsView } from "./views/stop";
import { UpgradeView } from "./views/upgrade";

export class Dashboard {
  readonly node = h("div", { class: "hubslice-dashboard" });
  readonly upgrade: UpgradeView;

  /** It follows the server until `signal` aborts. */
  constructor(server: Server, signal?: AbortSignal) {
    const ended = new EndingView();
    const stops = new StopsView(server.api, server.status.refresh, (kind, code) =>
      this.upgrade.openForm(kind, code),
    );
    const hubNotices = new NoticesView();
    const ownNotices = new NoticesView();
    const usage = new FiguresView("hubslice-usage");
    const advice = new AdviceView();
    const kernels = new KernelsView(server.api);
    const quota = new FiguresView("hubslice-quota");
    const spans = spanSwitch((span) => usage.showSpan(span));
    const upgrade = new UpgradeView(server.api, server.requests.refresh);
    this.upgrade = upgrade;
    this.node.append(ended.node, stops.node, hubNotices.node, ownNotices.node, spans, usage.node);
    this.node.append(advice.node, kernels.node, quota.node, upgrade.node);
    usage.update({ groups: [], note: "Measuring…" });
    spans.hidden = true;
    ignoreSecondClicks(this.node);

    const showUsage = (answer: Usage) => {
      spans.hidden = false;
      ownNotices.update(answer.notices);
      usage.update(answer);
      kernels.update(answer.kernel_rows);
    };
    const showStatus = (answer: Status) => {
      stops.update(answer.stops);
      hubNotices.update(answer.notices);
      advice.update(answer.advice);
    };
    const showQuota = (answer: Figures) => quota.update(answer);
    const fail = (message: string) => usage.markStale(server.ending.current ? "" : message);
    server.usage.follow(this.node, { show: showUsage, fail }, signal);
    server.status.follow(this.node, { show: showStatus, fail: () => stops.markStale() }, signal);
    server.quota.follow(this.node, { show: showQuota, fail: () => quota.markStale() }, signal);
    server.requests.follow(this.node, { show: (answer) => upgrade.update(answer) }, signal);
    server.ending.listen((ending) => {
      ended.update(ending);
      if (!ending) return;
      for (const list of [stops, hubNotices, ownNotices, kernels]) list.update([]);
      advice.update(null);
      quota.update({ groups: [], note: null });
      upgrade.node.hidden = true;
    });
  }
}
