// The dialog in which a coder searches codes and terms, to add a code or swap one.

import { call } from "./client.js";
import { openDialog } from "./dialogs.js";
import { clamp, classes, debounce, fill, h } from "./dom.js";

/** Resolves to the chosen code, or null. `replacing` is a code whose relatives are listed first. */
export function pickCode(noteKey, { title, detail, query = "", replacing = null }) {
  return new Promise((resolve) => {
    const list = h("ul.choices", { role: "listbox", id: "choices" });
    let choices = [];
    let cursor = 0;
    let searches = 0;

    const search = debounce(async () => {
      const mine = ++searches;
      const found = await call(`api/notes/${noteKey}/choices`, { query: input.value, replacing });
      if (mine !== searches) return;
      [choices, cursor] = [found, 0];
      draw();
    }, 80);

    function draw() {
      const nothing = input.value.trim() ? "No code or term matches." : "Type a code, a term or an abbreviation.";
      fill(list, choices.length ? choices.map(row) : h("li.empty", {}, nothing));
      list.querySelector(".current")?.scrollIntoView({ block: "nearest" });
      input.setAttribute("aria-activedescendant", `choice-${cursor}`);
    }

    function row(choice, at) {
      const warnings = [
        !choice.billable && (choice.known ? "Not billable" : "Not in the current code set"),
        choice.clashes.length > 0 && `Excludes1 with ${choice.clashes.join(", ")}`,
      ];
      const tags = warnings.filter(Boolean).map((text) => h("span.tag.review", {}, text));
      const state = { class: classes({ current: at === cursor }), "aria-selected": String(at === cursor) };
      return h(
        "li",
        { ...state, id: `choice-${at}`, role: "option", onclick: () => choose(at) },
        h("span.code", {}, choice.code),
        h("span", {}, choice.description, choice.assigned && h("span.tag", {}, "Assigned"), tags),
      );
    }

    function choose(at) {
      if (!choices[at]) return;
      resolve(choices[at].code);
      dialog.close();
      dialog.remove();
    }

    async function onkeydown(event) {
      const step = { ArrowDown: 1, ArrowUp: -1, PageDown: 8, PageUp: -8 }[event.key];
      if (!step && event.key !== "Enter") return;
      event.preventDefault();
      // A quick typist's Enter must act on the answer to all that was typed.
      await search.flush();
      if (!step) return choose(cursor);
      cursor = clamp(cursor + step, 0, choices.length - 1);
      draw();
    }

    const attributes = { role: "combobox", "aria-controls": "choices", "aria-expanded": "true", "aria-label": title };
    const input = h("input", {
      ...attributes,
      placeholder: "Code or term",
      value: query.slice(0, 200),
      maxlength: 200,
      autocomplete: "off",
      spellcheck: "false",
      oninput: search,
      onkeydown,
    });
    const dialog = openDialog(title, [detail && h("p.detail", {}, detail), input, list], "picker");
    dialog.addEventListener("close", () => resolve(null));
    input.select();
    search();
    search.flush();
  });
}
