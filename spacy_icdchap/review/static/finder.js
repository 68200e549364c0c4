// The box that finds words in the note. The match becomes the selection, so evidence needs no mouse.

import { h } from "./dom.js";

export function finder(reader) {
  const tally = h("span.muted");
  let matches = [];
  let at = 0;

  function show(step) {
    at = matches.length ? (at + step + matches.length) % matches.length : 0;
    tally.textContent = input.value.trim() && (matches.length ? `${at + 1} of ${matches.length}` : "No match");
    reader.select(matches[at] ?? null);
  }

  function oninput() {
    [matches, at] = [reader.find(input.value), 0];
    show(0);
  }

  function onkeydown(event) {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step) show(step);
    else if (event.key === "Escape") reader.select(null);
    if (step || event.key === "Enter") event.preventDefault();
    if (event.key === "Enter") input.blur();
  }

  function onblur() {
    input.value = tally.textContent = "";
    matches = [];
  }

  const label = "Find in note";
  const attributes = { placeholder: label, "aria-label": label, autocomplete: "off", spellcheck: "false" };
  const input = h("input", { ...attributes, oninput, onkeydown, onblur });
  return { element: h("label.finder", {}, tally, input), focus: () => input.focus() };
}
