// Keeps the picker live. The hub decides and renders; the form also works without this.

const picker = document.querySelector(".hs-picker");
const cards = [...picker.querySelectorAll(".hs-card")];
const team = picker.querySelector("[name=team]");
const startArea = document.querySelector("#spawn_form .feedback-container");
const radioOf = (card) => card.querySelector("input[name=profile]");
const fieldsOf = (card) => [...card.querySelectorAll(".hs-option [name]")];
const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

let poll = new AbortController();
const edited = new Set(cards.filter((card) => radioOf(card).checked && fieldsOf(card).length));

function liveUrl(seen) {
  const url = new URL(picker.dataset.liveUrl, location.href);
  url.searchParams.set("seen", seen);
  if (team) url.searchParams.set("team", team.value);
  for (const card of edited) {
    url.searchParams.append("profile", card.dataset.slug);
    for (const field of fieldsOf(card)) url.searchParams.set(field.name, field.value);
  }
  return url;
}

function show(element, html) {
  if (html !== undefined && element.shown !== html) element.innerHTML = element.shown = html;
}

// Start stays in view while the selected card may not, so it says what it would start.
function showChosen() {
  const card = cards.find((candidate) => radioOf(candidate).checked);
  if (!card || !startArea) return;
  const textOf = (part) => card.querySelector(part).textContent.trim();
  startArea.dataset.chosen = `${textOf(".hs-title")} \u00b7 ${textOf(".hs-status")}`;
}

async function stayLive() {
  const offline = picker.querySelector(".hs-offline");
  const headers = { "X-XSRFToken": window.jhdata.xsrf_token };
  let seen = "";
  for (;;) {
    if (document.hidden) {
      await new Promise((resolve) => addEventListener("visibilitychange", resolve, { once: true }));
    }
    poll = new AbortController();
    try {
      const response = await fetch(liveUrl(seen), { headers, signal: poll.signal });
      if (!response.ok) throw new Error(response.statusText);
      const live = await response.json();
      seen = live.seen;
      show(picker.querySelector(".hs-quota"), live.quota);
      for (const card of cards) show(card.querySelector(".hs-live"), live.cards[card.dataset.slug]);
      showChosen();
      offline.hidden = true;
      await pause(200);
    } catch {
      if (poll.signal.aborted) continue;
      offline.hidden = false;
      seen = "";
      await pause(3000);
    }
  }
}

function followLink() {
  const wanted = new URLSearchParams(location.hash.slice(1)).get("template");
  const card = cards.find((candidate) => candidate.dataset.slug === wanted);
  if (card) {
    radioOf(card).checked = true;
    radioOf(card).focus();
  }
  showChosen();
}

function filterCards(text) {
  const words = text.toLowerCase().split(/\s+/);
  for (const card of cards) {
    const category = card.closest("fieldset").querySelector("legend").textContent;
    const content = `${card.dataset.slug} ${category} ${card.textContent}`.toLowerCase();
    card.hidden = !words.every((word) => content.includes(word));
  }
  for (const category of picker.querySelectorAll("fieldset")) {
    category.hidden = !category.querySelector(".hs-card:not([hidden])");
  }
  picker.querySelector(".hs-no-match").hidden = cards.some((card) => !card.hidden);
}

for (const card of cards) {
  for (const field of fieldsOf(card)) {
    field.addEventListener("input", () => {
      radioOf(card).checked = true;
      edited.add(card);
      poll.abort();
    });
  }
}

const filter = picker.querySelector(".hs-filter");
if (filter) {
  filter.hidden = false;
  filter.addEventListener("input", () => filterCards(filter.value));
  // Enter here would start whichever card is selected, even one that the filter hides.
  filter.addEventListener("keydown", (event) => event.key === "Enter" && event.preventDefault());
}

picker.addEventListener("input", showChosen);
team?.addEventListener("input", () => poll.abort());
addEventListener("hashchange", followLink);
followLink();
stayLive();
