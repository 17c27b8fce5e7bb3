// A link marked `data-sets` takes along what is typed in the form marked `data-carried`, as the
// form's own button would. `data-sets` names the fields for which the link has the last word.

import { isEdited } from "./redraw.js";

const form = document.querySelector("form[data-carried]");
const links = new Map([...document.querySelectorAll("a[data-sets]")].map((a) => [a, a.href]));
const fields = [...(form?.querySelectorAll("[name]:not([type=hidden])") ?? [])];

function follow() {
  // A filter's links have its values already. A form that is posted may hold some from a refusal.
  const carries = fields.some(isEdited) || (form.method === "post" && fields.some(isFilledIn));
  const typed = new FormData(form);
  for (const [link, rendered] of links) {
    const url = new URL(rendered);
    if (carries) {
      // Another list has other pages.
      for (const place of ["page", "before"]) url.searchParams.delete(place);
      for (const { name } of fields) {
        if (link.dataset.sets.split(" ").includes(name)) continue;
        if (typed.get(name)) url.searchParams.set(name, typed.get(name));
        else url.searchParams.delete(name);
      }
    }
    link.href = url;
  }
}

const isFilledIn = (field) => field.required && field.value;

if (form) {
  form.addEventListener("input", follow);
  // After Back, the browser puts what was typed in place only once the page is shown.
  addEventListener("pageshow", () => setTimeout(follow));
  follow();
}
