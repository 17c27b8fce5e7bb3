// The page of a start: cancels it, and catches up when the hub's stream of progress has broken.

import { call } from "./hub.js";

const area = document.querySelector(".hs-pending");
const [button, problem, again] = ["button", ".hs-problem", ".hs-again"].map((it) => area.querySelector(it));
const bar = document.querySelector("#progress-bar");
const hasFailed = () => bar?.classList.contains("bg-danger");

async function cancel() {
  let message = "The hub did not answer, so your server may still be starting. Try again.";
  try {
    const response = await call(button.dataset.url, { method: button.dataset.method });
    if (response.ok) return location.assign(`${window.jhdata.base_url}home`);
    if (response.status === 403) message = "You are signed out, so nothing was stopped.";
    else if (response.status < 500) message = (await response.json()).message;
  } catch (error) {
    console.warn(error);
  }
  Object.assign(problem, { textContent: message, hidden: false });
  button.disabled = false;
}

button.addEventListener("click", ({ detail }) => {
  if (detail > 1) return; // of a double click on Start, which this page has come between
  button.disabled = problem.hidden = true;
  cancel();
});

// A failure stays in view, with its log.
addEventListener("hubslice-server", () => button.disabled || hasFailed() || location.reload());
const offerWayOn = () => ([button.hidden, again.hidden] = [hasFailed(), !hasFailed()]);
if (bar) new MutationObserver(offerWayOn).observe(bar, { attributeFilter: ["class"] });
offerWayOn();
button.disabled = false; // a click would have been lost until now
