// Draws the hub's answers for the editor. All that was typed goes in as text.

import type { DiffLine, Effect, Findings, Version } from "./api";

type Child = Node | string;

const ICONS = { error: "circle-xmark", warning: "triangle-exclamation", info: "circle-info" };
const DIFF_TAGS = { "+": "ins", "-": "del", " ": "div" } as const;
const FINDINGS_SHOWN = 100;

export function element<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  className = "",
  ...children: Child[]
) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

function item(kind: Effect["kind"], ...content: Child[]) {
  const icon = element("i", `fa fa-${ICONS[kind]}`);
  icon.setAttribute("role", "img");
  icon.setAttribute("aria-label", kind);
  return element("li", `hs-${kind}`, icon, element("div", "", ...content));
}

function button(className: string, label: string, onClick: () => void) {
  return Object.assign(element("button", className, label), { onclick: onClick });
}

export function count(number: number, word: string, plural = `${word}s`) {
  return `${number} ${number === 1 ? word : plural}`;
}

export function verdict({ errors, warnings }: Findings) {
  const ofErrors = errors.length ? count(errors.length, "error") : "No errors";
  return warnings.length ? `${ofErrors}, ${count(warnings.length, "warning")}` : ofErrors;
}

export function findings({ errors, warnings }: Findings, goTo: (line: number) => void) {
  const kinds = [
    ["error", errors],
    ["warning", warnings],
  ] as const;
  return kinds.flatMap(([kind, found]) =>
    found.slice(0, FINDINGS_SHOWN).map(({ line, path, message }) => {
      const place = [line && `Line ${line}`, path].filter(Boolean).join(": ");
      const link = place && button("hs-place", place, () => goTo(line ?? 1));
      return item(kind, link, element("div", "", message));
    }),
  );
}

export function effects(found: Effect[]) {
  const none: Effect = { kind: "info", message: "No running server is affected.", details: [] };
  return (found.length ? found : [none]).map(({ kind, message, details }) => {
    const words = message.split("`").map((part, n) => (n % 2 ? element("code", "", part) : part));
    return item(kind, ...words, ...details.map((detail) => element("div", "small", detail)));
  });
}

export function diff(hunks: DiffLine[][]) {
  const row = ({ sign, number, text }: DiffLine) =>
    element(DIFF_TAGS[sign], "", element("span", "hs-number", String(number)), `${sign} ${text}`);
  const parts = hunks.map((lines) => element("div", "hs-hunk", ...lines.map(row)));
  return parts.length ? parts : [element("p", "m-2", "No line differs.")];
}

/** The form is the hub's own HTML. Its script would follow the catalog in force. */
export function picker(html: string) {
  const template = Object.assign(element("template"), { innerHTML: html });
  for (const part of template.content.querySelectorAll("script, link")) part.remove();
  return html ? template.content : "Their server would start without a choice.";
}

export function history(versions: Version[], rollBack: (id: number) => void) {
  return versions.map(({ id, at, actor, summary }, index) => {
    const back = button("btn btn-sm btn-outline-contrast text-nowrap", "Load", () => rollBack(id));
    back.setAttribute("aria-label", `Load version ${id}`);
    return element(
      "tr",
      "",
      element("td", "text-nowrap", index ? String(id) : `${id}, in force`),
      element("td", "text-nowrap", at.slice(0, 16).replace("T", " ")),
      element("td", "", actor || "The file"),
      element("td", "", summary),
      element("td", "", back),
    );
  });
}
