// The catalog's editor. The hub checks, compares, merges and saves; this keeps what was typed.

import { CodeField } from "hubslice/code";
import * as views from "hubslice/views";

const CHECK_AFTER_MS = 250;
const LOOK_EVERY_MS = 2000;

const part = (name) => document.getElementById(`hs-${name}`);
const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
const api = part("editor").dataset.api;
const draftKey = `${api} ${window.jhdata.user}`;
const code = new CodeField(document.querySelector(".hs-code"), edited);

let base; // the catalog that the edit began from
let theirs; // the digest of someone else's edit, while it is not merged
let reviewed; // the text that the review is of
let checkedText;
let listed; // the digest of the file that the history was last read for
let checking = Promise.resolve();
let checkTimer;
let saves = 0;

const isEdited = () => code.text !== base.text;

async function call(method, path, body) {
  const headers = { "X-XSRFToken": window.jhdata.xsrf_token, "Content-Type": "application/json" };
  const response = await fetch(api + path, { method, headers, body: JSON.stringify(body) }).catch(
    () => new Response("", { status: 503 }),
  );
  const answer = await response.json().catch(() => ({ message: "The hub is not answering." }));
  if (response.ok) return answer;
  const advice = response.status === 403 ? " If your login has ended, reload: your text is kept." : "";
  throw Object.assign(new Error(answer.message + advice), { status: response.status });
}

function tell(trouble) {
  part("trouble").hidden = !trouble;
  if (part("trouble").textContent !== trouble) part("trouble").textContent = trouble;
}

/** For what the admin asked for: a failure is brought into view. */
function action(work) {
  return async (event) => {
    event?.preventDefault?.();
    tell("");
    try {
      await work(event);
    } catch (error) {
      tell(error.message);
      part("trouble").scrollIntoView({ block: "center" });
    }
  };
}

function show(news = "") {
  const barrier = base.not_allowed ?? base.read_only;
  const ofFile = base.in_force ? "In force" : `Not in force${base.failure ? `: ${base.failure}` : ""}`;
  const state = news || (isEdited() ? "Edited, not saved" : ofFile);
  if (part("state").textContent !== state) part("state").textContent = state;
  part("source").textContent = base.source;
  part("read-only").hidden = !barrier;
  part("read-only").firstElementChild.textContent = barrier;
  part("conflict").hidden = !theirs;
  part("discard").disabled = !isEdited();
  part("review").hidden = Boolean(theirs) || reviewed !== code.text;
  const confirms = !base.not_allowed && !base.failure && !isEdited();
  part("save").hidden = (base.in_force && !isEdited()) || Boolean(barrier && !confirms);
  part("hand-over").hidden = !barrier;
}

function edited() {
  if (isEdited()) sessionStorage.setItem(draftKey, JSON.stringify({ base, text: code.text }));
  else sessionStorage.removeItem(draftKey);
  show();
  clearTimeout(checkTimer);
  checkTimer = setTimeout(() => check().catch((error) => tell(error.message)), CHECK_AFTER_MS);
}

/** One at a time, since a long catalog takes the hub a while. Gives the errors. */
function check() {
  const run = async (former) => {
    const text = code.text;
    if (former && text === checkedText) return former;
    const found = await call("POST", "/check", { text });
    checkedText = text;
    part("verdict").textContent = views.verdict(found);
    part("findings").replaceChildren(...views.findings(found, (line) => code.goTo(line)));
    code.mark(found);
    return found.errors;
  };
  checking = checking.then(run, () => run());
  return checking;
}

function begin(catalog, text = catalog.text) {
  [base, theirs] = [catalog, undefined];
  if (code.text !== text || !text) code.text = text;
  edited();
}

async function showHistory(catalog) {
  const { versions } = await call("GET", "/versions");
  listed = catalog.in_force && catalog.digest;
  part("history").hidden = !versions.length;
  part("history")
    .querySelector("tbody")
    .replaceChildren(...views.history(versions, action(rollBack)));
}

async function lookForOtherEdits() {
  const before = saves;
  const now = await call("GET", "");
  if (saves !== before || saves % 2) return; // our own save may be what it saw
  if (now.digest === base.digest) {
    if (theirs || JSON.stringify(now) !== JSON.stringify(base)) begin(now, code.text);
  } else if (!isEdited() || code.text === now.text) {
    begin(now);
  } else if (now.digest !== theirs) {
    const merged = await call("POST", "/merge", { base: base.text, text: code.text });
    theirs = merged.catalog.digest;
    part("their-diff").replaceChildren(...views.diff(merged.diff));
    show();
  }
  if (now.in_force && now.digest !== listed) await showHistory(now);
}

async function merge() {
  const text = code.text;
  const merged = await call("POST", "/merge", { base: base.text, text });
  if (code.text !== text) return merge();
  begin(merged.catalog, merged.text);
  const lines = code.text.split("\n");
  if (merged.clashes) code.goTo(lines.findIndex((line) => line.startsWith("<<<<<<<")) + 1);
  const clashes = views.count(merged.clashes, "clash", "clashes");
  show(merged.clashes ? `Merged, with ${clashes} between <<<<<<< and >>>>>>>` : "Merged, not saved");
}

async function review() {
  await lookForOtherEdits();
  if (theirs) return part("conflict-title").focus();
  const [error] = await check();
  if (error) {
    code.goTo(error.line ?? 1);
    return show("Mend the errors first");
  }
  const text = code.text;
  show("Working out the effect");
  const [preview] = await Promise.all([call("POST", "/preview", { text }), showPicker()]).finally(() => show());
  part("diff").replaceChildren(...views.diff(preview.diff));
  part("effects").replaceChildren(...views.effects(preview.effects));
  part("doubt").hidden = part("on-purpose").hidden = !preview.doubt;
  part("doubt").firstElementChild.textContent = preview.doubt;
  Object.assign(part("on-purpose").control, { checked: false, disabled: !preview.doubt });
  reviewed = text;
  show();
  part("review-title").focus({ preventScroll: true });
  part("review").scrollIntoView();
}

async function showPicker() {
  const shown = await call("POST", "/picker", { text: code.text, user: part("user").value }).then(
    ({ html }) => views.picker(html),
    (error) => error.message,
  );
  part("picker").replaceChildren(shown);
}

async function save() {
  if (saves % 2) return; // odd while one is under way
  const edit = { text: reviewed, digest: base.digest, note: part("note").value };
  const wasHeld = !base.in_force;
  saves++;
  try {
    const saved = await call("PUT", "", { ...edit, on_purpose: part("on-purpose").control.checked });
    [reviewed, part("note").value] = [undefined, ""];
    begin(saved, code.text === edit.text ? saved.text : code.text);
  } catch (error) {
    if (error.status === 409) return setTimeout(action(review));
    part("hand-over").hidden = false;
    throw error;
  } finally {
    saves++;
  }
  if (wasHeld) return location.reload(); // which takes the console's alert away
  show("Saved, and in force");
  part("review-button").focus();
  await showHistory(base);
}

async function rollBack(number) {
  const { text } = await call("GET", `/versions/${number}`);
  if (isEdited() && !confirm(`Replace your edit with version ${number}?`)) return;
  code.text = text;
  edited();
  part("note").value = `Back to version ${number}`;
  await review();
}

async function discard() {
  if (!confirm("Discard your edit?")) return;
  begin(await call("GET", ""));
  part("note").value = "";
  part("review-button").focus();
}

function download() {
  const href = URL.createObjectURL(new Blob([code.text], { type: "application/yaml" }));
  const name = base.source.match(/\/([^/]+)$/)?.[1] ?? "hubslice.yaml";
  Object.assign(views.element("a"), { href, download: name }).click();
}

async function keepLooking() {
  let told = "";
  for (;;) {
    try {
      if (!document.hidden) await lookForOtherEdits();
      if (told === part("trouble").textContent) tell("");
    } catch (error) {
      told = error.message;
      tell(told);
    }
    await pause(LOOK_EVERY_MS);
  }
}

async function start() {
  const draft = JSON.parse(sessionStorage.getItem(draftKey));
  begin(draft?.base ?? (await call("GET", "")), draft?.text);
  part("editor").hidden = false;
  addEventListener("beforeunload", (event) => isEdited() && event.preventDefault());
  await showHistory(base).finally(keepLooking);
}

part("review-button").onclick = action(review);
part("discard").onclick = action(discard);
part("merge").onclick = action(merge);
part("as-user").onsubmit = action(showPicker);
part("save").onsubmit = action(save);
part("download").onclick = download;
part("copy").onclick = () => {
  part("copied").textContent = code.copy() ? "Copied" : "The browser did not allow that";
};
addEventListener("keydown", (event) => {
  if ((event.ctrlKey || event.metaKey) && event.key === "s") action(review)(event);
});
action(start)();
