// A text field for YAML. The field's own text is invisible, and lies over a coloured copy.

import { element } from "hubslice/views";

const INDENT = "  ";
const TOKEN = new RegExp(
  [
    /(?<comment>(?<!\S)#.*)/,
    /(?<key>(?:"[^"]*"|'[^']*'|(?<![^\s{[,])(?!- )[^\s"'#{}[\],][^\s{}[\],]*?)(?=:(?:\s|$)))/,
    /(?<string>(?<![^\s{[,:])(?:"(?:[^"\\]|\\.)*"|'[^']*'))/,
    /(?<anchor>(?<![^\s{[,])[&*][^\s{}[\],]+)/,
    /(?<amount>(?<![^\s{[,])(?:\d[\w./]*|true|false|null|unlimited)(?=\s*(?:[,}\]#]|$)))/,
  ]
    .map((part) => part.source)
    .join("|"),
  "g",
);
const LONGEST_COLOURED = 2000;
const SIGNS = { error: "\u00d7 ", warning: "! " };

function coloured(text) {
  const line = element("div");
  let done = 0;
  for (const match of text.length > LONGEST_COLOURED ? [] : text.matchAll(TOKEN)) {
    const kind = Object.keys(match.groups).find((name) => match.groups[name]);
    line.append(text.slice(done, match.index), element("span", `hs-yaml-${kind}`, match[0]));
    done = match.index + match[0].length;
  }
  line.append(text.slice(done));
  return line;
}

/** How many lines are the same at the beginning, and at the end. */
function sharedEnds(former, lines) {
  const shortest = Math.min(former.length, lines.length);
  let [head, tail] = [0, 0];
  while (head < shortest && former[head] === lines[head]) head++;
  while (head + tail < shortest && former.at(-tail - 1) === lines.at(-tail - 1)) tail++;
  return [head, tail];
}

export class CodeField {
  #field;
  #layer;
  #gutter;
  #lines = [];

  constructor(frame, onInput) {
    this.#field = frame.querySelector("textarea");
    this.#layer = frame.querySelector(".hs-lines");
    this.#gutter = frame.querySelector(".hs-gutter");
    this.#field.addEventListener("input", () => {
      this.#paint();
      onInput();
    });
    this.#field.addEventListener("keydown", (event) => this.#onKey(event));
    // The browser follows the caret by scrolling the field, in the moment before that has grown.
    this.#field.addEventListener("scroll", () => {
      frame.scrollBy(this.#field.scrollLeft, this.#field.scrollTop);
      this.#field.scrollTo(0, 0);
    });
  }

  get text() {
    return this.#field.value;
  }

  set text(text) {
    const caret = this.#field.selectionStart;
    this.#field.value = text;
    this.#field.setSelectionRange(caret, caret);
    this.#paint();
  }

  goTo(number) {
    const index = Math.min(number, this.#lines.length) - 1;
    const start = this.#lines.slice(0, index).reduce((sum, line) => sum + line.length + 1, 0);
    const caret = start + this.#lines[index].search(/\S|$/);
    this.#field.focus({ preventScroll: true });
    this.#field.setSelectionRange(caret, caret);
    this.#layer.children[index].scrollIntoView({ block: "center", inline: "start" });
  }

  mark({ errors, warnings }) {
    for (const line of this.#layer.querySelectorAll("[data-mark]")) delete line.dataset.mark;
    for (const [mark, findings] of Object.entries({ warning: warnings, error: errors })) {
      for (const { line } of findings) {
        const index = Math.min(line, this.#lines.length) - 1;
        this.#layer.children[index]?.setAttribute("data-mark", mark);
      }
    }
    this.#number();
    this.#field.setAttribute("aria-invalid", errors.length > 0);
  }

  /** Unlike the clipboard API, this also works on a hub without HTTPS. */
  copy() {
    const focused = document.activeElement;
    this.#field.focus({ preventScroll: true });
    this.#field.select();
    const copied = document.execCommand("copy");
    focused.focus();
    return copied;
  }

  #paint() {
    const [former, lines] = [this.#lines, this.text.split("\n")];
    const [head, tail] = sharedEnds(former, lines);
    const changed = new Range();
    changed.setStart(this.#layer, head);
    changed.setEnd(this.#layer, former.length - tail);
    changed.deleteContents();
    const fresh = new DocumentFragment();
    for (const line of lines.slice(head, lines.length - tail)) fresh.append(coloured(line));
    changed.insertNode(fresh);
    this.#lines = lines;
    if (lines.length !== former.length) this.#number();
  }

  #number() {
    const label = (line, index) => `${SIGNS[line.dataset.mark] ?? ""}${index + 1}`;
    const numbers = Array.from(this.#layer.children, label).join("\n");
    if (this.#gutter.textContent !== numbers) this.#gutter.textContent = numbers;
  }

  #onKey(event) {
    const { selectionStart: start, selectionEnd: end, value } = this.#field;
    const lineStart = start && value.lastIndexOf("\n", start - 1) + 1;
    // AltGr, which types brackets on many keyboards, counts as Ctrl and Alt.
    const command = (event.ctrlKey || event.metaKey) && !event.altKey;
    if (event.key === "Enter" && !command && !event.isComposing) {
      const before = value.slice(lineStart, start);
      const deeper = /^[^#]*:\s*$/.test(before) ? INDENT : "";
      this.#type(`\n${before.match(/^ */)[0]}${deeper}`, start, end);
    } else if (command && ["[", "]"].includes(event.key)) {
      const last = end > start ? end - 1 : end;
      const lineEnd = last + value.slice(last).search(/\n|$/);
      const lines = value.slice(lineStart, lineEnd);
      const shifted = event.key === "]" ? lines.replace(/^/gm, INDENT) : lines.replace(/^ {1,2}/gm, "");
      if (shifted !== lines) this.#type(shifted, lineStart, lineEnd);
      const caret = Math.max(lineStart, start + shifted.length - lines.length);
      if (end > start) this.#field.setSelectionRange(lineStart, lineStart + shifted.length);
      else this.#field.setSelectionRange(caret, caret);
    } else {
      return;
    }
    event.preventDefault();
  }

  /** As if typed, so that it can be undone. */
  #type(text, start, end) {
    this.#field.focus({ preventScroll: true });
    this.#field.setSelectionRange(start, end);
    document.execCommand("insertText", false, text);
  }
}
