// Tells what was typed or chosen in a form, and keeps it and the focus as the page changes.

const CONTROLS = "a[href], button, input:not([type=hidden]), select, textarea, summary, [tabindex]";

const formOf = ({ form }) => form && `${form.getAttribute("action")} ${form.dataset.key}`;
const kindOf = (control) => `${formOf(control)} ${control.tagName} ${control.name}`;

/** By a key that outlasts a change of its words, such as the position in "Join the line". */
function controlsIn(element) {
  const [found, counts] = [new Map(), new Map()];
  for (const control of element.querySelectorAll(CONTROLS)) {
    const kind = `${kindOf(control)} ${control.pathname}`;
    counts.set(kind, (counts.get(kind) ?? 0) + 1);
    found.set(`${kind} ${counts.get(kind)}`, control);
  }
  return found;
}

/** Whether it differs from what the hub rendered. */
export function isEdited(field) {
  if (["checkbox", "radio"].includes(field.type)) return field.checked !== field.defaultChecked;
  if (!field.options) return field.value !== (field.defaultValue ?? field.value);
  const rendered = [...field.options].findIndex((option) => option.defaultSelected);
  return field.selectedIndex !== Math.max(rendered, 0);
}

export function redraw(element, html) {
  const [before, focused] = [controlsIn(element), document.activeElement];
  element.innerHTML = html;
  const after = controlsIn(element);
  for (const [key, old] of before) {
    const control = after.get(key);
    if (control && isEdited(old)) Object.assign(control, { value: old.value, checked: old.checked });
    if (old !== focused) continue;
    // Never on another button, which a key that was meant for this one would press.
    if (!control) element.tabIndex = -1;
    (control ?? element).focus({ preventScroll: true });
  }
}
