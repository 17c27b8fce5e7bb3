/** The time to a forced stop, and the button that puts it off. */

import type { Api, Stop } from "../api";
import { action } from "./action";
import { h, localTime, setText, type View } from "./dom";

interface Reprieve {
  text: string;
  ask(api: Api): Promise<unknown>;
}

/** What puts this stop off, if anything does. */
export function reprieveOf(stop?: Stop | null): Reprieve | null {
  if (stop?.can_keep) return { text: "Keep it", ask: (api) => api.keep() };
  const extension = stop?.extension;
  return extension ? { text: extension.text, ask: (api) => api.extend(extension.hours) } : null;
}

export class StopView implements View<Stop | null> {
  private stop: Stop | null = null;
  private readonly countdown = h("span", { class: "hubslice-title" });
  private readonly reason = h("div", { class: "hubslice-muted" });
  private readonly button = h("button", { class: "hubslice-small" });
  private readonly refusal = h("div", { class: "hubslice-message", role: "alert" });
  readonly node = h(
    "div",
    { class: "hubslice-note", hidden: "" },
    h("div", { class: "hubslice-row" }, this.countdown, this.button),
    this.reason,
    this.refusal,
  );

  constructor(api: Api, onPutOff: () => void) {
    const putOff = action(this.refusal, async () => {
      await reprieveOf(this.stop)?.ask(api);
      onPutOff();
    });
    this.button.addEventListener("click", putOff);
  }

  update(stop: Stop | null): void {
    this.stop = stop;
    this.node.hidden = !stop;
    if (!stop) return;
    this.node.dataset.level = stop.soon ? "warning" : "info";
    setText(this.countdown, stop.text);
    const clause = stop.reason.replace(/^./, (first) => first.toLowerCase());
    setText(this.reason, `At ${localTime(stop.at)}, when ${clause}`);
    const reprieve = reprieveOf(stop);
    this.button.hidden = !reprieve;
    setText(this.button, reprieve?.text ?? null);
  }

  /** A countdown that has stopped would promise time that is gone. */
  markStale(): void {
    if (this.stop) setText(this.countdown, `Due at ${localTime(this.stop.at)}`);
  }
}
