/** Reaches the Jupyter server that served this page, with the credentials that the page holds. */

import type { Transport } from "./api";

interface PageConfig {
  baseUrl?: string;
  token?: string;
}

export function pageConfig(): PageConfig {
  return JSON.parse(document.getElementById("jupyter-config-data")?.textContent || "{}");
}

/** Null where no Jupyter server is behind the page, as in an editor or an exported notebook. */
export function pageTransport(): Transport | null {
  const { baseUrl, token } = pageConfig();
  if (!baseUrl) return null;

  return (path, init) => {
    const headers = new Headers({ "Content-Type": "application/json" });
    if (token) headers.set("Authorization", `token ${token}`);
    // A hub asks for this on GET too. Of several such cookies, the first has the longest path.
    const xsrf = document.cookie.match(/(?:^|; )_xsrf=([^;]*)/)?.[1];
    if (xsrf) headers.set("X-XSRFToken", xsrf);
    return fetch(baseUrl + path, { ...init, headers });
  };
}
