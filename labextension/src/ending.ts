/** Finding out from the hub why a server that no longer answers has stopped. */

import { type Api, Forbidden, type Parts } from "./api";
import { pageConfig } from "./page-transport";

const TIMEOUT_MS = 10_000;
/** The hub may learn the cause a moment after it learns of the end. */
const ASKS_AFTER_THE_END = 10;

export interface Ending {
  title: string;
  parts: Parts;
  /** The way back, which opens in a new tab. */
  link: { text: string; url: string };
}

export class EndingWatch {
  private url: URL | null = null;
  private ending: Ending | null = null;
  private stopped: Ending | null = null;
  private asksLeft = ASKS_AFTER_THE_END;
  private asking = false;
  private answers = 0;
  private readonly listeners: ((ending: Ending | null) => void)[] = [];

  constructor(private readonly api: Api) {}

  get current(): Ending | null {
    return this.ending;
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
    else if (this.stopped) this.url = null;
    this.stopped = null;
    this.tell(null);
  }

  async serverFailed(error: unknown): Promise<void> {
    if (!this.url || this.asking) return;
    this.asking = true;
    const answers = this.answers;
    const stopped = (this.asksLeft > 0 && (await askHub(this.url))) || this.stopped;
    const isUp = stopped && (await this.api.isUp());
    this.asking = false;
    if (!stopped || answers !== this.answers) return;
    if (isUp) {
      // This is another run, and should it stop too, the cause that is known is not its cause.
      this.asksLeft = 0;
      this.stopped = { ...stopped, parts: [] };
      this.tell(error instanceof Forbidden ? loggedOut() : null);
    } else {
      this.asksLeft--;
      this.stopped = stopped;
      this.tell(stopped);
    }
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
  if (!answer?.ended) return null;
  const link = { text: "Open the hub in a new tab", url: new URL(answer.url, url).href };
  return { title: "Your server has stopped", parts: answer.parts, link };
}

/** A stop ends the tab's login. Opening the server renews it for the whole browser. */
function loggedOut(): Ending {
  return {
    title: "This tab is logged out",
    parts: ["Your server was started again. This tab cannot save until you log in to it again."],
    link: { text: "Log in again in a new tab", url: pageConfig().baseUrl ?? "" },
  };
}
