// Calls to the hub, and the strip that says when it does not answer.

const strip = Object.assign(document.createElement("div"), {
  className: "hs-connection alert alert-warning sticky-top rounded-0 text-center mb-0",
  role: "status",
  hidden: true,
});
document.body.prepend(strip);

const PROBLEMS = {
  away: ["The hub is not answering, so this page may be out of date."],
  signedOut: ["You are signed out, so this page is out of date.", "Sign in"],
  gone: ["This server has been removed.", "Go to your servers", `${window.jhdata.base_url}home`],
};

/** With no `problem`, takes the strip away. */
export function tell(problem) {
  if (strip.problem === problem) return;
  strip.problem = problem;
  strip.hidden = !problem;
  const [words = "", label, href] = PROBLEMS[problem] ?? [];
  strip.replaceChildren(`${words} `);
  if (!label) return;
  const next = encodeURIComponent(location.pathname + location.search + location.hash);
  const link = { href: href ?? `${window.jhdata.base_url}login?next=${next}`, textContent: label };
  strip.append(Object.assign(document.createElement("a"), { className: "alert-link", ...link }));
}

export function call(url, init = {}) {
  return fetch(url, { ...init, headers: { "X-XSRFToken": window.jhdata.xsrf_token } });
}

/** The JSON at `url`, or else undefined, with the strip saying why. */
export async function read(url, signal) {
  try {
    const response = await call(url, { signal });
    const answer = response.ok ? await response.json() : undefined;
    tell(response.ok ? undefined : problemWith(response));
    return answer;
  } catch {
    if (!signal?.aborted) tell("away");
  }
}

export function problemWith(response) {
  // A proxy in front of a hub that is away may answer anything, but not in the hub's name.
  if (!response.headers.has("X-JupyterHub-Version")) return "away";
  return { 403: "signedOut", 404: "gone" }[response.status] ?? "away";
}

/** Ends early when the tab comes into view. */
export function pause(seconds) {
  return new Promise((resolve) => {
    const done = () => {
      clearTimeout(timer);
      removeEventListener("visibilitychange", done);
      resolve();
    };
    const timer = setTimeout(done, seconds * 1000);
    addEventListener("visibilitychange", done);
  });
}
