// Keeps the part of a page that is marked `data-live` as the hub would render it now.

const part = document.querySelector("[data-live]");

async function refresh() {
  if (document.hidden) return;
  const page = new DOMParser().parseFromString(await (await fetch(location.href)).text(), "text/html");
  const fresh = page.querySelector("[data-live]");
  if (fresh && fresh.textContent !== part.textContent) part.replaceChildren(...fresh.childNodes);
}

setInterval(() => refresh().catch(console.debug), 1500);
