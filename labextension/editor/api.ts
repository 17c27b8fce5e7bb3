// The hub's routes under /hub/api/hubslice/catalog. docs/editing.md describes them.

declare global {
  /** Set by JupyterHub on each of its pages. */
  const jhdata: { user: string; xsrf_token: string };
}

export interface Catalog {
  source: string;
  text: string;
  digest: string;
  in_force: boolean;
  failure: string | null;
  read_only: string | null;
  not_allowed: string | null;
}

export interface Finding {
  line: number | null;
  path: string;
  message: string;
}

export interface Findings {
  errors: Finding[];
  warnings: Finding[];
}

export interface DiffLine {
  sign: "+" | "-" | " ";
  number: number;
  text: string;
}

export interface Effect {
  kind: "error" | "warning" | "info";
  message: string;
  details: string[];
}

export interface Version {
  id: number;
  at: string;
  actor: string;
  summary: string;
}

interface Edit {
  text: string;
  digest: string;
  note: string;
  on_purpose: boolean;
}

interface Preview {
  diff: DiffLine[][];
  effects: Effect[];
  doubt: string | null;
}

interface Merged {
  text: string;
  clashes: number;
  diff: DiffLine[][];
  catalog: Catalog;
}

export class HubError extends Error {
  constructor(
    message: string,
    readonly status: number,
  ) {
    super(message);
  }
}

export function catalogApi(url: string) {
  async function call<Answer>(method: string, path: string, body?: object): Promise<Answer> {
    const headers = { "X-XSRFToken": jhdata.xsrf_token, "Content-Type": "application/json" };
    const response = await fetch(url + path, { method, headers, body: JSON.stringify(body) }).catch(
      () => new Response("", { status: 503 }),
    );
    const answer = await response.json().catch(() => ({ message: "The hub is not answering." }));
    if (response.ok) return answer;
    const advice =
      response.status === 403 ? " If your login has ended, reload: your text is kept." : "";
    throw new HubError(answer.message + advice, response.status);
  }

  return {
    read: () => call<Catalog>("GET", ""),
    save: (edit: Edit) => call<Catalog>("PUT", "", edit),
    check: (text: string) => call<Findings>("POST", "/check", { text }),
    preview: (text: string) => call<Preview>("POST", "/preview", { text }),
    picker: (text: string, user: string) =>
      call<{ html: string }>("POST", "/picker", { text, user }),
    merge: (base: string, text: string) => call<Merged>("POST", "/merge", { base, text }),
    versions: () => call<{ versions: Version[] }>("GET", "/versions"),
    version: (id: number) => call<{ text: string }>("GET", `/versions/${id}`),
  };
}
