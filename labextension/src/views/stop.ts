/** The time to each coming stop or shrink, and the button that puts it off. */

import type { Api, Kind, Stop } from "../api";
import { action } from "./action";
import { h, setText, type View } from "./dom";
import { KeyedList } from "./keyed-list";
import { localTime } from "./time";

interface Reprieve {
  text: string;
  ask(api: Api): Promise<unknown>;
}

/** Opens the upgrade form on what would put off the stop that has this code. */
type OpenForm = (kind: Kind, code: string) => void;

/** What puts this stop off, if anything does. */
export function reprieveOf(stop?: Stop | null): Reprieve | null {
  if (stop?.can_keep) return { text: "Keep it", ask: (api) => api.keep() };
  if (!stop?.extension) return null;
  const { text, hours, key } = stop.extension;
  return { text, ask: (api) => api.extend(hours, key) };
}

class StopView implements View<Stop> {
  private stop: Stop | null = null;
  private readonly countdown = h("span", { class: "hubslice-title" });
  private readonly reason = h("div", { class: "hubslice-muted" });
  private readonly button = h("button", { class: "hubslice-small" });
  private readonly refusal = h("div", { class: "hubslice-message", role: "alert" });
  readonly node = h(
    "div",
    { class: "hubslice-note hubslice-stop" },
    h("div", { class: "hubslice-row" }, this.countdown, this.button),
    this.reason,
    this.refusal,
  );

  constructor(api: Api, onPutOff: () => void, openForm: OpenForm) {
    const putOff = action(this.refusal, async () => {
      if (this.stop?.upgrade) return openForm(this.stop.upgrade.kind, this.stop.code);
      await reprieveOf(this.stop)?.ask(api);
      onPutOff();
    });
    this.button.addEventListener("click", putOff);
  }

  update(stop: Stop): void {
    this.stop = stop;
    this.node.dataset.level = stop.soon ? "warning" : "info";
    setText(this.countdown, stop.text);
    setText(this.reason, `${localTime(stop.at)} · ${stop.reason}`);
    const reprieve = stop.upgrade ?? reprieveOf(stop);
    this.button.hidden = !reprieve;
    setText(this.button, reprieve?.text ?? null);
  }
}

export class StopsView extends KeyedList<Stop> {
  private stops: Stop[] = [];

  constructor(api: Api, onPutOff: () => void, openForm: OpenForm) {
    super(h("div"), () => new StopView(api, onPutOff, openForm));
  }

  override update(stops: Stop[]): void {
    this.stops = stops;
    super.update(stops);
  }

  /** A countdown that has stopped would promise time that is gone. */
  markStale(): void {
    super.update(this.stops.map((stop) => ({ ...stop, text: `Due ${localTime(stop.at)}` })));
  }
}
