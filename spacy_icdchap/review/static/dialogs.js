// Modal dialogs. Esc, or a click outside, closes one.

import { h } from "./dom.js";

export function openDialog(title, content, kind = "") {
  const dialog = h("dialog", { class: kind, "aria-label": title, tabindex: -1 }, h("h2", {}, title), content);
  dialog.addEventListener("close", () => dialog.remove());
  dialog.addEventListener("mousedown", (event) => {
    const box = dialog.getBoundingClientRect();
    if (event.x < box.left || event.x > box.right || event.y < box.top || event.y > box.bottom) dialog.close();
  });
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

/** Takes the place of any other dialog. The button is not focused, so that only Esc or a click dismisses it. */
export function tell(title, text) {
  document.querySelector("dialog")?.close();
  const button = h("button.primary", { onclick: () => dialog.close() }, "Back to the note (Esc)");
  const dialog = openDialog(title, [h("div.text", {}, text), h("div.buttons", {}, button)]);
  dialog.focus();
}

/** Resolves to the text entered (empty where there is no `field`), or to null if the coder backs out. */
export function ask({ title, text, field, button }) {
  return new Promise((resolve) => {
    const input = field && h("input", { autocomplete: "off", autofocus: true, ...field });
    const end = (answer) => {
      resolve(answer);
      dialog.close();
      // The browser would leave the focus in the closed dialog for a moment, and a quick key would be lost.
      dialog.remove();
    };
    const submit = (event) => {
      event.preventDefault();
      end(input?.value.trim() ?? "");
    };
    const buttons = h(
      "div.buttons",
      {},
      h("button", { type: "button", onclick: () => end(null) }, "Cancel"),
      h("button.primary", { autofocus: !field }, button),
    );
    const dialog = openDialog(title, h("form", { onsubmit: submit }, h("div.text", {}, text), input, buttons));
    for (const ending of ["cancel", "close"]) dialog.addEventListener(ending, () => end(null));
  });
}
