// A page that loads between the two clicks of a double click has other buttons under the pointer.
document.querySelector("main").addEventListener("click", (event) => {
  if (event.detail > 1 && event.target.closest("button")) event.preventDefault();
});
