// Keeps the notices on the hub's pages true, and puts one's place in line in the tab's title.

import { pause, read } from "./hub.js";
import { redraw } from "./redraw.js";

const HIDDEN_SECONDS = { inLine: 5, otherwise: 60 };
const banner = document.querySelector(".hs-banner");
const ownTitle = document.title;

banner.addEventListener("click", (event) => {
  const link = event.target.closest("[data-post]");
  if (!link) return;
  event.preventDefault();
  // The picker's banner lies within the hub's form, so this one is made apart.
  const form = Object.assign(document.createElement("form"), { method: "post", action: link.href });
  const fields = { ...JSON.parse(link.dataset.post), _xsrf: window.jhdata.xsrf_token };
  for (const [name, value] of Object.entries(fields)) {
    form.append(Object.assign(document.createElement("input"), { type: "hidden", name, value }));
  }
  document.body.appendChild(form).submit();
});
banner.addEventListener("keydown", (event) => {
  if (event.key !== " " || !event.target.matches("[role=button]")) return;
  event.preventDefault();
  event.target.click();
});

let { title, nextSeconds } = banner.dataset;
let shown = banner.innerHTML;
for (;;) {
  document.title = title ? `${title} \u00b7 ${ownTitle}` : ownTitle;
  const least = document.hidden ? HIDDEN_SECONDS[title ? "inLine" : "otherwise"] : 0;
  await pause(Math.max(nextSeconds, least));
  const fresh = await read(banner.dataset.url);
  if (!fresh) continue;
  ({ title, next_seconds: nextSeconds } = fresh);
  if (fresh.html !== shown) redraw(banner, (shown = fresh.html));
  if (fresh.server !== banner.dataset.server) dispatchEvent(new Event("hubslice-server"));
}
