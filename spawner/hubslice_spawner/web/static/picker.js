// Keeps the picker live. The hub decides and renders; the form also works without this.

import { pause, read } from "./hub.js";
import { isEdited, redraw } from "./redraw.js";

const picker = document.querySelector(".hs-picker");
const form = picker.closest("form");
const cards = [...picker.querySelectorAll(".hs-card")];
const team = picker.querySelector("[name=team]");
const startArea = document.querySelector("#spawn_form .feedback-container");
const wasRefused = Boolean(document.querySelector(".spawn-error-msg"));
const withdrawn = picker.querySelector(".hs-withdrawn").innerHTML;
const radioOf = (card) => card.querySelector("input[name=profile]");
const fieldsOf = (card) => [...card.querySelectorAll(".hs-option [name]")];
const optionOf = (card, field) => field.name.slice(`profile-option-${card.dataset.slug}--`.length);
const chosenCard = () => cards.find((card) => radioOf(card).checked);

let isCardChosen = wasRefused;
let poll = new AbortController();
const edited = new Set(cards.filter((card) => "chosen" in card.dataset));

function liveUrl(seen) {
  const url = new URL(picker.dataset.liveUrl, location.href);
  url.searchParams.set("seen", seen);
  if (team) url.searchParams.set("team", team.value);
  for (const card of edited) {
    url.searchParams.append("profile", card.dataset.slug);
    for (const field of fieldsOf(card)) {
      if (field.validity.valid) url.searchParams.set(field.name, field.value);
    }
  }
  return url;
}

function show(element, html) {
  if (element.shown !== html) redraw(element, (element.shown = html));
}

// Start stays in view while the selected card may not, so it says what it would start.
function showChosen() {
  const card = chosenCard();
  if (!card || !startArea) return;
  const textOf = (part) => card.querySelector(part).textContent.trim();
  startArea.dataset.chosen = `${textOf(".hs-title")} \u00b7 ${textOf(".hs-status")}`;
}

async function stayLive() {
  let seen = "";
  for (;;) {
    while (document.hidden) await pause(60);
    poll = new AbortController();
    const live = await read(liveUrl(seen), poll.signal);
    seen = live?.seen ?? "";
    if (live) {
      show(picker.querySelector(".hs-quota"), live.quota);
      const fresh = new Map(Object.entries(live.cards));
      for (const card of cards) {
        show(card.querySelector(".hs-live"), fresh.get(card.dataset.slug) ?? withdrawn);
        fresh.delete(card.dataset.slug);
      }
      picker.querySelector(".hs-more").hidden = !fresh.size;
      showChosen();
    }
    if (!poll.signal.aborted) await pause(live ? 0.2 : 3);
  }
}

// The address holds the choices, so that they outlast a reload and Back. See `picker_url`.
function keepInAddress() {
  // One that was only preselected must not outrank a turn in line after a reload.
  const [card, chosen] = [isCardChosen ? chosenCard() : null, new URLSearchParams()];
  if (team?.value) chosen.set("team", team.value);
  if (card) chosen.set("template", card.dataset.slug);
  for (const field of card ? fieldsOf(card) : []) chosen.set(`opt-${optionOf(card, field)}`, field.value);
  history.replaceState(null, "", `#${chosen}`);
}

function fill(field, value) {
  const isOffered = !field.options || [...field.options].some((option) => option.value === value);
  if (value !== null && isOffered) field.value = value;
}

function followAddress() {
  const chosen = new URLSearchParams(location.hash.slice(1));
  const card = cards.find((candidate) => candidate.dataset.slug === chosen.get("template"));
  if (team) fill(team, chosen.get("team"));
  if (card) {
    for (const field of fieldsOf(card)) {
      const name = `opt-${optionOf(card, field)}`;
      fill(field, chosen.get(name) ?? (chosen.has(`${name}--unlisted-choice`) ? "unlisted-choice" : null));
    }
    isCardChosen = radioOf(card).checked = true;
    if (document.activeElement === document.body) radioOf(card).focus({ preventScroll: wasRefused });
    edited.add(card);
  }
  cards.forEach(showMistake);
  showChosen();
  poll.abort();
}

function showMistake(card) {
  const mistake = card.querySelector(".hs-mistake");
  const wrong = fieldsOf(card).find((field) => !field.validity.valid);
  if (mistake) mistake.textContent = wrong?.validationMessage ?? "";
}

// Only what would be started is checked, and it is brought into view if it is wrong.
function checkBeforeStart(event) {
  const counts = (field) => [null, chosenCard()].includes(field.closest(".hs-card"));
  const wrong = [...form.elements].find((field) => !field.validity.valid && counts(field));
  if (!wrong) return;
  event.preventDefault();
  event.stopImmediatePropagation(); // the hub would put a spinner in place of Start
  if (wrong.closest(".hs-card")?.hidden) filterCards((filter.value = ""));
  wrong.reportValidity();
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
      showMistake(card);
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

picker.addEventListener("input", ({ target }) => {
  if (target === filter) return;
  isCardChosen ||= target !== team;
  showChosen();
  keepInAddress();
});
team?.addEventListener("input", () => poll.abort());
picker.querySelector(".hs-more a").addEventListener("click", (event) => {
  event.preventDefault();
  // By another address, or the browser would only scroll, or would send a refused form again.
  const url = new URL(form.action);
  url.hash = location.hash;
  url.searchParams.set("_xsrf", "");
  location.replace(url);
});
form.noValidate = true;
form.addEventListener("submit", checkBeforeStart, true);
// Back would otherwise bring the hub's spinner back, in place of Start.
addEventListener("pageshow", ({ persisted }) => persisted && location.reload());
addEventListener("hashchange", followAddress);

// On a slow line, people choose before this has loaded. A card that they clicked counts last.
const early = location.hash ? [] : [...picker.querySelectorAll("[name]")].filter(isEdited);
const clicked = early.find((field) => field.checked);
for (const field of early.filter((it) => it.type !== "radio")) {
  field.dispatchEvent(new Event("input", { bubbles: true }));
}
if (clicked) isCardChosen = clicked.checked = true;
if (wasRefused || clicked) keepInAddress();
followAddress();
stayLive();
