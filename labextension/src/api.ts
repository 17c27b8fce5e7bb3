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
}

export interface Notice {
  id: string;
  at: string;
  level: "info" | "warning" | "error";
  message: string;
  pinned: boolean;
  offers_upgrade: boolean;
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
}

export interface Status extends Polled {
  stop: Stop | null;
  notices: Notice[];
  advice: { text: string; detail: string } | null;
  can_request: boolean;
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
  templates = () => this.call<{ templates: Template[] }>("hubslice/templates");
  requestUpgrade = (request: UpgradeRequest) => this.post("hubslice/requests", request);
  extend = (hours: number) => this.post("hubslice/extend", { hours });
  shutDown = (kernel: string) =>
    this.call<unknown>(`api/kernels/${encodeURIComponent(kernel)}`, { method: "DELETE" });

  private post(path: string, body: object): Promise<unknown> {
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
