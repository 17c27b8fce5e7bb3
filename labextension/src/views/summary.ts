/** Usage in one line, with the time to a stop. It is the button that opens the panel. */

import type { Meter } from "../api";
import type { Server } from "../feed";
import { Bar } from "./bar";
import { h, setText, type View, ViewList } from "./dom";

class FigureView implements View<Meter> {
  private readonly text = h("span");
  private readonly warning = h("span", { class: "hubslice-warning" });
  private readonly bar = new Bar();
  readonly node = h("span", { class: "hubslice-figure" }, this.text, this.bar.node, this.warning);

  update(meter: Meter): void {
    setText(this.text, `${meter.label} ${meter.value ?? "unavailable"}`);
    setText(this.warning, meter.warning);
    this.node.classList.toggle("hubslice-warned", meter.warning !== null);
    this.bar.update(meter);
    // The words beside it say the same, and a button may hold no meter.
    this.bar.node.ariaHidden = "true";
  }
}

export function summaryButton(server: Server, open: () => void): HTMLElement {
  const figures = new ViewList(h("span", { class: "hubslice-figures" }), () => new FigureView());
  const note = h("span", {}, "Measuring…");
  const stop = h("span");
  const attributes = { class: "hubslice-summary", title: "Show resources and quota" };
  const button = h("button", attributes, stop, figures.node, note);
  button.addEventListener("click", open);

  // The status bar hides items that do not fit, so the page is followed rather than the button.
  server.usage.follow(document.body, {
    show: (usage) => {
      figures.update(usage.summary);
      setText(note, null);
    },
    fail: () => {
      figures.update([]);
      setText(note, server.ending.current?.title ?? "Usage unavailable");
    },
  });
  server.status.follow(document.body, {
    show: ({ stops }) => {
      const nearest = stops.filter((each, index) => index === 0 || each.soon);
      setText(stop, nearest.map((each) => each.text).join(" · "));
      stop.classList.toggle("hubslice-warning", stops[0]?.soon ?? false);
    },
    fail: () => setText(stop, null),
  });
  server.ending.listen((ending) => {
    if (ending) figures.update([]);
    setText(note, ending?.title ?? null);
  });
  return button;
}
