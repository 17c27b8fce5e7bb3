/** The server extension's routes, and the shapes of their answers (see `hubslice.display`). */

export interface Meter {
  label: string;
  value: string | null;
  detail: string;
  fraction: number | null;
  warning: string | null;
  history: (number | null)[] | null;
  caption: string | null;
}

export interface Group {
  title: string;
  subtitle: string;
  meters: Meter[];
}

export interface Polled {
  poll_seconds: number;
}

export interface Figures extends Polled {
  groups: Group[];
  note: string | null;
}

export interface RequestRow {
  title: string;
  status: string;
  status_text: string;
  detail: string;
  until: string | null;
  message: string;
  next_step: { text: string; link_text: string; url: string } | null;
}

export interface Requests extends Polled {
  rows: RequestRow[];
  can_request: boolean;
}

export interface Template {
  name: string;
  display_name: string;
  summary: string;
  requestable: boolean;
}

export interface UpgradeRequest {
  template: string;
  hours: number;
  reason: string;
}

/** Fetches a path under the server's base URL, with the page's credentials. */
export type Transport = (path: string, init: RequestInit) => Promise<Response>;

const TIMEOUT_MS = 15_000;
const NO_ANSWER = "Your server is not answering.";
const NO_EXTENSION = "HubSlice is not enabled in this Jupyter server. Install it, then restart.";

export class Api {
  constructor(private readonly transport: Transport) {}

  usage = () => this.call<Figures>("usage");
  quota = () => this.call<Figures>("quota");
  requests = () => this.call<Requests>("requests");
  templates = () => this.call<{ templates: Template[] }>("templates");
  requestUpgrade = (request: UpgradeRequest) =>
    this.call<unknown>("requests", { method: "POST", body: JSON.stringify(request) });

  /** Rejects with an error whose message is fit to show. */
  private async call<T>(route: string, init: RequestInit = {}): Promise<T> {
    const signal = AbortSignal.timeout(TIMEOUT_MS);
    const response = await this.transport(`hubslice/${route}`, { ...init, signal }).catch(() => {
      throw new Error(NO_ANSWER);
    });
    const body = await response.json().catch(() => null);
    if (response.ok && body) return body;
    if (response.status === 404 && route === "usage") throw new Error(NO_EXTENSION);
    throw new Error(body?.message ?? NO_ANSWER);
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
