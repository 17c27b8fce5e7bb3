// Two ways to take the text elsewhere, for a catalog that the hub cannot save.

import { element } from "./views";

/** Unlike the clipboard API, this also works on a hub without HTTPS. */
export function copy(text: string): boolean {
  const focused = document.activeElement as HTMLElement;
  const field = Object.assign(element("textarea", "visually-hidden"), { value: text });
  focused.after(field);
  field.focus({ preventScroll: true });
  field.select();
  const copied = document.execCommand("copy");
  field.remove();
  focused.focus();
  return copied;
}

export function download(text: string, source: string): void {
  const href = URL.createObjectURL(new Blob([text], { type: "application/yaml" }));
  const name = source.match(/\/([^/]+)$/)?.[1] ?? "hubslice.yaml";
  Object.assign(element("a"), { href, download: name }).click();
}
