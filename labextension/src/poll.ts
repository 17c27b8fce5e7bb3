/** Asking the server again and again, but only while someone can see the answer. */

import { messageOf, type Polled } from "./api";

const RETRY_SECONDS = 3;

export class Poll<T extends Polled> {
  private active = false;
  private timer: number | undefined;
  private latest = 0;

  constructor(
    private readonly ask: () => Promise<T>,
    private readonly show: (answer: T) => void,
    private readonly fail?: (message: string) => void,
  ) {}

  setActive(active: boolean): void {
    if (active === this.active) return;
    this.active = active;
    void this.refresh();
  }

  /** Asks now. An answer that is still on its way is dropped. */
  async refresh(): Promise<void> {
    clearTimeout(this.timer);
    const turn = ++this.latest;
    if (!this.active) return;
    let seconds = RETRY_SECONDS;
    try {
      const answer = await this.ask();
      if (turn !== this.latest) return;
      this.show(answer);
      seconds = answer.poll_seconds;
    } catch (error) {
      if (turn !== this.latest) return;
      this.fail?.(messageOf(error));
    }
    this.timer = setTimeout(() => this.refresh(), seconds * 1000);
  }
}

/** Reports whether `element` is on screen in a tab that is in front, until `signal` aborts. */
export function watchVisibility(
  element: Element,
  report: (visible: boolean) => void,
  signal: AbortSignal,
): void {
  let onScreen = false;
  const update = () => report(onScreen && !document.hidden);
  const observer = new IntersectionObserver((entries) => {
    onScreen = entries.at(-1)?.isIntersecting ?? false;
    update();
  });
  observer.observe(element);
  document.addEventListener("visibilitychange", update, { signal });
  signal.addEventListener("abort", () => {
    observer.disconnect();
    report(false);
  });
}
