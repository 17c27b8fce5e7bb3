// Says what a request would come to, and keeps the list of requests live.

const form = document.querySelector(".hs-ask");
const list = document.querySelector(".hs-own-requests");
let preview = new AbortController();

async function showOutlook() {
  preview.abort();
  preview = new AbortController();
  const outlook = form.querySelector(".hs-outlook");
  const request = { method: "POST", body: new FormData(form), signal: preview.signal };
  try {
    outlook.textContent = (await (await fetch(`${form.action}?preview`, request)).json()).message;
  } catch {
    if (!request.signal.aborted) outlook.textContent = "";
  }
}

async function refreshList() {
  if (document.hidden) return;
  const page = new DOMParser().parseFromString(await (await fetch(location.href)).text(), "text/html");
  const fresh = page.querySelector(".hs-own-requests");
  if (fresh && fresh.textContent !== list.textContent) list.replaceChildren(...fresh.childNodes);
}

if (form) {
  form.addEventListener("input", ({ target }) => target.name === "reason" || showOutlook());
  showOutlook();
}
setInterval(() => refreshList().catch(console.debug), 1500);
