// The catalog's editor. The hub checks, compares, merges and saves; this keeps what was typed.

import { type Catalog, catalogApi, type Findings, HubError } from "./api";
import { CodeField } from "./code-field";
import { copy, download } from "./export";
import * as views from "./views";
import "./editor.css";

const CHECK_AFTER_MS = 250;
const LOOK_EVERY_MS = 2000;

const part = (name: string) => document.getElementById(`hs-${name}`) as HTMLElement;
const input = (name: string) => part(name) as HTMLInputElement;
const pause = (ms: number) => new Promise((resolve) => setTimeout(resolve, ms));
const url = part("editor").dataset.api as string;
const api = catalogApi(url);
const draftKey = `${url} ${jhdata.user}`;
const labels = { "aria-labelledby": "hs-label", "aria-describedby": "hs-keys" };
const code = new CodeField(part("code"), labels, edited);

let base: Catalog; // the catalog that the edit began from
let theirs: string | undefined; // the digest of someone else's edit, while it is not merged
let reviewed: string | undefined; // the text that the review is of
let listed: string | undefined; // the digest of the file that the history was last read for
let checked: { text: string; found: Findings } | undefined;
let checking: Promise<unknown> = Promise.resolve();
let checkTimer: number | undefined;
let saves = 0;

const isEdited = () => code.text !== base.text;

/** Only if it differs, since a screen reader reads out a live region whenever it is written. */
function write(name: string, text: string) {
  if (part(name).textContent !== text) part(name).textContent = text;
}

function tell(trouble: string) {
  part("trouble").hidden = !trouble;
  write("trouble", trouble);
}

/** For what the admin asked for: a failure is brought into view. */
async function attempt(work: () => Promise<unknown>) {
  tell("");
  try {
    await work();
  } catch (error) {
    tell((error as Error).message);
    part("trouble").scrollIntoView({ block: "center" });
  }
}

function action(work: () => Promise<unknown>) {
  return (event: Event) => {
    event.preventDefault();
    attempt(work);
  };
}

function show(news = "") {
  const barrier = base.not_allowed ?? base.read_only;
  const ofFile = base.in_force
    ? "In force"
    : `Not in force${base.failure ? `: ${base.failure}` : ""}`;
  write("state", news || (isEdited() ? "Edited, not saved" : ofFile));
  write("source", base.source);
  part("read-only").hidden = !barrier;
  write("read-only-reason", barrier ?? "");
  part("conflict").hidden = !theirs;
  part("discard").toggleAttribute("disabled", !isEdited());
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
  const run = async () => {
    const text = code.text;
    if (checked?.text !== text) {
      const found = await api.check(text);
      checked = { text, found };
      write("verdict", views.verdict(found));
      part("findings").replaceChildren(...views.findings(found, (line) => code.goTo(line)));
    }
    if (text === code.text) code.mark(checked.found); // or else their lines may have moved
    return checked.found.errors;
  };
  const errors = checking.then(run, run);
  checking = errors;
  return errors;
}

function begin(catalog: Catalog, text = catalog.text) {
  [base, theirs] = [catalog, undefined];
  if (code.text !== text) code.text = text;
  edited();
}

async function showHistory(catalog: Catalog) {
  const { versions } = await api.versions();
  listed = catalog.in_force ? catalog.digest : undefined;
  part("history").hidden = !versions.length;
  part("versions").replaceChildren(...views.history(versions, (id) => attempt(() => rollBack(id))));
}

async function lookForOtherEdits() {
  const before = saves;
  const now = await api.read();
  if (saves !== before || saves % 2) return; // our own save may be what it saw
  if (now.digest === base.digest) {
    if (theirs || JSON.stringify(now) !== JSON.stringify(base)) begin(now, code.text);
  } else if (!isEdited() || code.text === now.text) {
    begin(now);
  } else if (now.digest !== theirs) {
    const merged = await api.merge(base.text, code.text);
    theirs = merged.catalog.digest;
    part("their-diff").replaceChildren(...views.diff(merged.diff));
    show();
  }
  if (now.in_force && now.digest !== listed) await showHistory(now);
}

async function merge(): Promise<void> {
  const text = code.text;
  const merged = await api.merge(base.text, text);
  if (code.text !== text) return merge();
  begin(merged.catalog, merged.text);
  const lines = code.text.split("\n");
  if (merged.clashes) code.goTo(lines.findIndex((line) => line.startsWith("<<<<<<<")) + 1);
  const clashes = views.count(merged.clashes, "clash", "clashes");
  show(
    merged.clashes ? `Merged, with ${clashes} between <<<<<<< and >>>>>>>` : "Merged, not saved",
  );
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
  const [preview] = await Promise.all([api.preview(text), showPicker()]).finally(() => show());
  part("diff").replaceChildren(...views.diff(preview.diff));
  part("effects").replaceChildren(...views.effects(preview.effects));
  part("doubt").hidden = part("on-purpose").hidden = !preview.doubt;
  write("doubt-reason", preview.doubt ?? "");
  Object.assign(input("confirmed"), { checked: false, disabled: !preview.doubt });
  reviewed = text;
  show();
  part("review-title").focus({ preventScroll: true });
  part("review").scrollIntoView();
}

async function showPicker() {
  const shown = await api.picker(code.text, input("user").value).then(
    ({ html }) => views.picker(html),
    (error) => error.message,
  );
  part("picker").replaceChildren(shown);
}

async function save() {
  if (saves % 2 || reviewed === undefined) return; // odd while one is under way
  const edit = { text: reviewed, digest: base.digest, note: input("note").value };
  const wasHeld = !base.in_force;
  saves++;
  try {
    const saved = await api.save({ ...edit, on_purpose: input("confirmed").checked });
    [reviewed, input("note").value] = [undefined, ""];
    begin(saved, code.text === edit.text ? saved.text : code.text);
  } catch (error) {
    if (error instanceof HubError && error.status === 409) return setTimeout(attempt, 0, review);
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

async function rollBack(id: number) {
  const { text } = await api.version(id);
  const losesEdit = isEdited() && code.text !== text;
  if (losesEdit && !confirm(`Replace your edit with version ${id}?`)) return;
  code.text = text;
  edited();
  input("note").value = `Back to version ${id}`;
  await review();
}

async function discard() {
  if (!confirm("Discard your edit?")) return;
  begin(await api.read());
  input("note").value = "";
  part("review-button").focus();
}

async function keepLooking() {
  let told = "";
  for (;;) {
    try {
      if (!document.hidden) await lookForOtherEdits();
      if (told === part("trouble").textContent) tell("");
    } catch (error) {
      told = (error as Error).message;
      tell(told);
    }
    await pause(LOOK_EVERY_MS);
  }
}

async function start() {
  const draft = JSON.parse(sessionStorage.getItem(draftKey) ?? "null");
  begin(draft?.base ?? (await api.read()), draft?.text);
  part("editor").hidden = false;
  addEventListener("beforeunload", (event) => isEdited() && event.preventDefault());
  await showHistory(base).finally(keepLooking);
}

part("review-button").onclick = action(review);
part("discard").onclick = action(discard);
part("merge").onclick = action(merge);
part("as-user").onsubmit = action(showPicker);
part("save").onsubmit = action(save);
part("download").onclick = () => download(code.text, base.source);
part("copy").onclick = () => {
  part("copied").textContent = copy(code.text) ? "Copied" : "The browser did not allow that";
};
addEventListener("keydown", (event) => {
  if ((event.ctrlKey || event.metaKey) && event.key === "s") action(review)(event);
});
attempt(start);
