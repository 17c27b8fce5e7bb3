/** The server extension's routes, and the shapes of their answers (see `hubslice.display`). */

export type Span = "recent" | "hour";

export interface Line {
  heights: (number | null)[];
  caption: string;
}

export interface Meter {
  label: string;
  value: string | null;
  detail: string;
  fraction: number | null;
  warning: string | null;
  caption: string | null;
  lines: Partial<Record<Span, Line>>;
}

export interface Group {
  title: string;
  subtitle: string;
  meters: Meter[];
  caption: string | null;
}

export interface Polled {
  poll_seconds: number;
}

export interface Figures extends Polled {
  groups: Group[];
  note: string | null;
  /** In seconds, where the figures are the hub's. */
  age?: number | null;
}

export type Kind = "size" | "hours" | "template" | "budget";

export interface Notice {
  id: string;
  at: string;
  level: "info" | "success" | "warning" | "error";
  message: string;
  pinned: boolean;
  upgrade: Kind | null;
  request: number | null;
  warns_of_stop: boolean;
  /** The hub's page on which to take up an offer. */
  url: string | null;
}

export interface KernelRow {
  id: string;
  meter: Meter;
}

export interface Usage extends Figures {
  kernel_rows: KernelRow[];
  summary: Meter[];
  notices: Notice[];
}

export interface Stop {
  text: string;
  at: string;
  reason: string;
  soon: boolean;
  extension: { hours: number; text: string } | null;
  can_keep: boolean;
}

export interface Status extends Polled {
  stop: Stop | null;
  notices: Notice[];
  advice: { text: string; detail: string } | null;
  can_request: boolean;
}

export interface RequestRow {
  id: number;
  title: string;
  status: string;
  status_text: string;
  until: string | null;
  reason: string;
  message: string;
  progress: string | null;
  can_withdraw: boolean;
  restart_url: string | null;
}

export interface Requests extends Polled {
  rows: RequestRow[];
  notices: Notice[];
  can_request: boolean;
}

export type Wish = Record<string, string | number>;

export interface Amount {
  name: string;
  label: string;
  suggested: number | null;
  scale: number;
}

export interface Choice {
  key: string;
  kind: Kind;
  group: string;
  label: string;
  hint: string;
  fields: Wish;
  amounts: Amount[];
}

export interface Preview {
  outcome: "allowed" | "automatic" | "needs_approval" | "never_fits";
  message: string;
}

/** Fetches a path under the server's base URL, with the page's credentials. */
export type Transport = (path: string, init: RequestInit) => Promise<Response>;

const USAGE = "hubslice/usage";
const TIMEOUT_MS = 15_000;
const NO_ANSWER = "Your server is not answering.";
const NO_EXTENSION = "HubSlice is not enabled in this Jupyter server. Install it, then restart.";

export class Api {
  constructor(private readonly transport: Transport) {}

  usage = () => this.call<Usage>(USAGE);
  quota = () => this.call<Figures>("hubslice/quota");
  status = () => this.call<Status>("hubslice/status");
  requests = () => this.call<Requests>("hubslice/requests");
  choices = () => this.call<{ choices: Choice[] }>("hubslice/choices");
  preview = (wish: Wish) => this.post<Preview>("hubslice/requests/preview", wish);
  requestUpgrade = (wish: Wish) => this.post<{ id: number }>("hubslice/requests", wish);
  withdraw = (id: number) => this.post(`hubslice/requests/${id}/withdraw`, {});
  extend = (hours: number) => this.post("hubslice/extend", { hours });
  keep = () => this.post("hubslice/keep", {});
  noteInput = () => this.post("hubslice/input", {});
  shutDown = (kernel: string) =>
    this.call<unknown>(`api/kernels/${encodeURIComponent(kernel)}`, { method: "DELETE" });

  private post<T>(path: string, body: object): Promise<T> {
    return this.call(path, { method: "POST", body: JSON.stringify(body) });
  }

  /** Rejects with an error whose message is fit to show. */
  private async call<T>(path: string, init: RequestInit = {}): Promise<T> {
    const signal = AbortSignal.timeout(TIMEOUT_MS);
    const response = await this.transport(path, { ...init, signal }).catch(() => {
      throw new Error(NO_ANSWER);
    });
    const body = await response.json().catch(() => null);
    if (response.status === 204 || (response.ok && body)) return body;
    if (response.status === 404 && path === USAGE) throw new Error(NO_EXTENSION);
    throw new Error(body?.message ?? NO_ANSWER);
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
