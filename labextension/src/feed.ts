/** Asking the server again and again, but only while someone can see the answer. */

import { type Api, messageOf, type Polled } from "./api";
import { EndingWatch } from "./ending";

const RETRY_SECONDS = 3;

export interface Reader<T> {
  show(answer: T): void;
  fail?(message: string): void;
}

/** One route. All its readers share each call. */
export class Feed<T extends Polled> {
  private readonly readers = new Set<Reader<T>>();
  private timer: number | undefined;
  private turn = 0;

  constructor(private readonly ask: () => Promise<T>) {}

  /** Feeds `reader` while `element` is on screen in a tab that is in front. */
  follow(element: Element, reader: Reader<T>, signal?: AbortSignal): void {
    const report = (visible: boolean) => {
      if (visible === this.readers.has(reader)) return;
      if (visible) this.readers.add(reader);
      else this.readers.delete(reader);
      // Readers that appear together make one call.
      if (visible || !this.readers.size) this.schedule(0);
    };
    watchVisibility(element, report, signal);
  }

  /** Asks now. An answer that is still on its way is dropped. */
  refresh = () => this.schedule(0);

  private schedule(seconds: number): void {
    clearTimeout(this.timer);
    const turn = ++this.turn;
    if (this.readers.size) this.timer = setTimeout(() => this.poll(turn), seconds * 1000);
  }

  private async poll(turn: number): Promise<void> {
    let seconds = RETRY_SECONDS;
    try {
      const answer = await this.ask();
      if (turn !== this.turn) return;
      for (const reader of this.readers) reader.show(answer);
      seconds = answer.poll_seconds;
    } catch (error) {
      if (turn !== this.turn) return;
      for (const reader of this.readers) reader.fail?.(messageOf(error));
    }
    this.schedule(seconds);
  }
}

/** Everything that the views need of the server. */
export function connect(api: Api) {
  const ending = new EndingWatch(api);
  const quota = new Feed(api.quota);
  const status = new Feed(async () => {
    try {
      const answer = await api.status();
      ending.serverAnswered(answer.ending_url);
      return answer;
    } catch (error) {
      void ending.serverFailed(error);
      throw error;
    }
  });
  // Usage is asked for most often, so it is the first to show that the server has gone.
  let answering = false;
  const usage = new Feed(async () => {
    try {
      const answer = await api.usage();
      answering = true;
      return answer;
    } catch (error) {
      if (answering) status.refresh();
      answering = false;
      throw error;
    }
  });
  let standing: string | undefined;
  // A request that moves on can change the server's size, its quota and its coming stops.
  const requests = new Feed(async () => {
    const answer = await api.requests();
    const before = standing;
    standing = JSON.stringify(answer.rows);
    if (before && before !== standing) for (const feed of [quota, status]) feed.refresh();
    return answer;
  });
  return { api, usage, quota, status, requests, ending };
}

export type Server = ReturnType<typeof connect>;

function watchVisibility(
  element: Element,
  report: (visible: boolean) => void,
  signal?: AbortSignal,
): void {
  let onScreen = false;
  const update = () => report(onScreen && !document.hidden);
  const observer = new IntersectionObserver((entries) => {
    onScreen = entries.at(-1)?.isIntersecting ?? false;
    update();
  });
  observer.observe(element);
  document.addEventListener("visibilitychange", update, { signal });
  signal?.addEventListener("abort", () => {
    observer.disconnect();
    report(false);
  });
}
