/** Finding out from the hub why a server that no longer answers has stopped. */

import type { Api, Parts } from "./api";

const TIMEOUT_MS = 10_000;
/** The hub may learn the cause a moment after it learns of the end. */
const ASKS_AFTER_THE_END = 10;

export interface Ending {
  parts: Parts;
  /** The hub's page from which to start again. */
  url: string;
}

export class EndingWatch {
  private url: URL | null = null;
  private ending: Ending | null = null;
  private asksLeft = ASKS_AFTER_THE_END;
  private asking = false;
  private answers = 0;
  private readonly listeners: ((ending: Ending | null) => void)[] = [];

  constructor(private readonly api: Api) {}

  get hasEnded(): boolean {
    return this.ending !== null;
  }

  /** `listener` gets the ending whenever it changes, and null when the server is back. */
  listen(listener: (ending: Ending | null) => void): void {
    this.listeners.push(listener);
  }

  /** Only the owner gets a `url`. The hub may drop it a moment before the server is gone. */
  serverAnswered(url: string | null): void {
    this.answers++;
    this.asksLeft = ASKS_AFTER_THE_END;
    if (url) this.url = new URL(url, location.href);
    else if (this.ending) this.url = null;
    this.tell(null);
  }

  async serverFailed(): Promise<void> {
    if (!this.url || this.asking) return;
    this.asking = true;
    const answers = this.answers;
    const ending = (this.asksLeft > 0 && (await askHub(this.url))) || this.ending;
    // A restart ends this tab's login, so a server that is back may still refuse its calls.
    const isUp = ending && (await this.api.isUp());
    this.asking = false;
    if (!ending || answers !== this.answers) return;
    this.asksLeft--;
    this.tell(isUp ? null : ending);
  }

  private tell(ending: Ending | null): void {
    if (JSON.stringify(ending) === JSON.stringify(this.ending)) return;
    this.ending = ending;
    for (const listener of this.listeners) listener(ending);
  }
}

/** Null while the run goes on, or the hub is away. */
async function askHub(url: URL): Promise<Ending | null> {
  const signal = AbortSignal.timeout(TIMEOUT_MS);
  const answer = await fetch(url, { credentials: "omit", cache: "no-store", signal })
    .then((response) => response.json())
    .catch(() => null);
  return answer?.ended ? { parts: answer.parts, url: new URL(answer.url, url).href } : null;
}
