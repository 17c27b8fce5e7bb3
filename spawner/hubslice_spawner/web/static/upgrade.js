// Says what a request would come to.

const form = document.querySelector(".hs-ask");
let preview = new AbortController();

async function showOutlook() {
  preview.abort();
  preview = new AbortController();
  const outlook = form.querySelector(".hs-outlook");
  const request = { method: "POST", body: new FormData(form), signal: preview.signal };
  try {
    outlook.textContent = (await (await fetch(`${form.action}&preview`, request)).json()).message;
  } catch {
    if (!request.signal.aborted) outlook.textContent = "";
  }
}

if (form) {
  form.addEventListener("input", ({ target }) => target.name === "reason" || showOutlook());
  showOutlook();
}
