/** The server extension's routes, and the shapes of their answers (see `hubslice.display`). */

export type Span = "recent" | "hour";

/** A text whose times are left for the browser to word. */
export type Parts = (string | { at: string })[];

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
  /** In place of `value`, where that is a phrase of the hub's. */
  parts: Parts | null;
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
  kind: "warning" | "admin_warning" | "stopped" | "offer" | "info" | "memory";
  level: "info" | "success" | "warning" | "error";
  parts: Parts;
  /** It tells of something that goes on, so each browser shows it. Other notices are news. */
  standing: boolean;
  /** The views show it. News of a request is pinned while the request waits for its owner. */
  pinned: boolean;
  /** The code of the stop that it warns of. */
  code: string | null;
  /** The kind of request that would help. */
  upgrade: Kind | null;
  /** The request that it is news of. */
  request: number | null;
  /** A page of the hub. */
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
  id: string;
  code: string;
  text: string;
  at: string;
  reason: string;
  soon: boolean;
  extension: { hours: number; text: string; key: string } | null;
  /** The request that would put it off. */
  upgrade: { kind: Kind; text: string } | null;
  can_keep: boolean;
}

export interface Status extends Polled {
  stops: Stop[];
  ending_url: string | null;
  notices: Notice[];
  advice: { text: string; detail: string } | null;
  can_request: boolean;
}

export interface RequestRow {
  id: number;
  title: string;
  status: string;
  status_text: string;
  until_label: string | null;
  until: string | null;
  reason: string;
  verdict: string;
  message: string;
  progress: string | null;
  can_withdraw: boolean;
  can_dismiss: boolean;
  /** In place of the restart, while the template is full. */
  line_url: string | null;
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
  most: number;
  suggested: number | null;
  scale: number;
}

export interface Choice {
  key: string;
  kind: Kind;
  group: string;
  label: string;
  hint_parts: Parts;
  fields: Wish;
  amounts: Amount[];
}

export interface Choices {
  choices: Choice[];
  teams?: string[];
  /** The one that pays for this server. */
  team?: string | null;
  /** Goes back with the request, so that sending it twice files one. */
  after?: number;
}

export interface Preview {
  outcome: "allowed" | "automatic" | "needs_approval" | "never_fits";
  message: string;
}

/** Fetches a path under the server's base URL, with the page's credentials. */
export type Transport = (path: string, init: RequestInit) => Promise<Response>;

const USAGE = "hubslice/usage";
const TIMEOUT_MS = 15_000;
const UP_TIMEOUT_MS = 3000;
const NO_ANSWER = "Your server is not answering.";
const NO_EXTENSION = "HubSlice is not enabled in this Jupyter server. Install it, then restart.";

/** The server does not know this tab's login, or does not allow it the call. */
export class Forbidden extends Error {}

export class Api {
  constructor(private readonly transport: Transport) {}

  usage = () => this.call<Usage>(USAGE);
  quota = () => this.call<Figures>("hubslice/quota");
  status = () => this.call<Status>("hubslice/status");
  requests = () => this.call<Requests>("hubslice/requests");
  choices = () => this.call<Choices>("hubslice/choices");
  preview = (wish: Wish) => this.post<Preview>("hubslice/requests/preview", wish);
  requestUpgrade = (wish: Wish) => this.post<{ id: number }>("hubslice/requests", wish);
  withdraw = (id: number) => this.post(`hubslice/requests/${id}/withdraw`, {});
  dismiss = (id: number) => this.post(`hubslice/requests/${id}/dismiss`, {});
  /** With the `key` under which the button was drawn, twice is once. */
  extend = (hours: number, key: string) => this.post("hubslice/extend", { hours, key });
  keep = () => this.post("hubslice/keep", {});
  noteInput = () => this.post("hubslice/input", {});
  noteShown = (ids: string[]) => this.post<{ new: string[] }>("hubslice/shown", { ids });
  /** This route needs no login. For a server that is gone, the proxy fails or the hub redirects. */
  isUp = () =>
    this.call("api", { redirect: "error", signal: AbortSignal.timeout(UP_TIMEOUT_MS) }).then(
      () => true,
      () => false,
    );
  shutDown = (kernel: string) =>
    this.call<unknown>(`api/kernels/${encodeURIComponent(kernel)}`, { method: "DELETE" });

  private post<T>(path: string, body: object): Promise<T> {
    return this.call(path, { method: "POST", body: JSON.stringify(body) });
  }

  /** Rejects with an error whose message is fit to show. */
  private async call<T>(path: string, init: RequestInit = {}): Promise<T> {
    const signal = AbortSignal.timeout(TIMEOUT_MS);
    const response = await this.transport(path, { signal, ...init }).catch(() => {
      throw new Error(NO_ANSWER);
    });
    const body = await response.json().catch(() => null);
    if (response.status === 204 || (response.ok && body)) return body;
    // It is gone already, as when another tab was first.
    if (response.status === 404 && init.method === "DELETE") return body;
    if (response.status === 404 && path === USAGE) throw new Error(NO_EXTENSION);
    throw new (response.status === 403 ? Forbidden : Error)(body?.message ?? NO_ANSWER);
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
