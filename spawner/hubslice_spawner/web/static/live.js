// Keeps the part of a page that is marked `data-live`, and its title, as the hub would render them.

import { pause, problemWith, read, tell } from "./hub.js";
import { redraw } from "./redraw.js";

const part = document.querySelector("[data-live]");
// The address of a form that was refused may not say what the page is about.
const url = part.dataset.live || location.href;
let shown = part.textContent;

async function refresh() {
  const response = await fetch(url, { redirect: "manual" });
  if (response.type === "opaqueredirect") {
    // To the login page, or else to where this page leads by now.
    if (await read(`${window.jhdata.base_url}api/user`)) location.replace(url);
    return;
  }
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  const fresh = page.querySelector("[data-live]");
  tell(fresh ? undefined : problemWith(response));
  if (!fresh) return;
  document.title = page.title;
  if (fresh.textContent !== shown) redraw(part, fresh.innerHTML);
  shown = fresh.textContent;
  part.toggleAttribute("data-in-line", "inLine" in fresh.dataset);
}

for (;;) {
  await pause(document.hidden ? 5 : 1.5);
  // Someone in line sees the title of a tab that is out of view.
  if (!document.hidden || "inLine" in part.dataset) await refresh().catch(() => tell("away"));
}
