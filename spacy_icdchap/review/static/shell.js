// What every screen shares: the session, the top bar, messages, and the keys.

import { openDialog } from "./dialogs.js";
import { fill, h, number } from "./dom.js";

export const session = {
  name: "",
  chapters: [],
  filters: { status: "open", chapter: null, band: null, code: "", search: "" },
  lastOpened: null,
  // The note that was just finished or put on hold, which Undo goes back to.
  lastLeft: null,
};

const element = (id) => document.getElementById(id);

/** The first words of a chapter's title, such as "Blood". */
export function chapterName(chapterNumber) {
  const title = session.chapters[chapterNumber - 1].title.replace(/^(Diseases of the|Certain( conditions originating in the)?|Factors influencing|Codes for) /, "");
  const short = title.split(/,| and | of /)[0].replace(/(?<!nervous) system$/, "");
  return short[0].toUpperCase() + short.slice(1);
}

export function go(path) {
  bindKeys([]);
  if (location.hash === `#/${path}`) dispatchEvent(new HashChangeEvent("hashchange"));
  else location.hash = `#/${path}`;
}

export function say(text, kind = "") {
  element("status").textContent = text;
  element("status").className = kind;
}

export function warn(text) {
  fill(element("alert"), text && [h("span", {}, text), h("button.quiet", { onclick: () => warn("") }, "Dismiss")]);
  element("alert").hidden = !text;
}

export function showProgress({ finished, total }) {
  const bar = h("progress", { value: finished, max: total || 1, "aria-hidden": "true" });
  fill(element("progress"), bar, `${number(finished)} of ${number(total)} finished`);
}

const KEY_NAMES = { ArrowDown: "↓", ArrowUp: "↑", ArrowLeft: "←", ArrowRight: "→", Escape: "Esc", Shift: "⇧", " ": "Space" };
const keycap = (key) => h("kbd", {}, key.split("+").map((part) => KEY_NAMES[part] ?? part).join(""));

const EVERYWHERE = [
  { keys: ["1"], help: "Queue", run: () => go("queue") },
  { keys: ["2"], help: "Summary", run: () => go("summary") },
  { keys: ["3"], help: "Export", run: () => go("export") },
  { keys: ["?"], help: "This list", hint: "All keys", run: showKeys },
];
let bindings = [];

/** Each is `{keys, run, help, hint, repeats}`. Those with a hint also get a button in the footer. */
export function bindKeys(own) {
  bindings = [...own, ...EVERYWHERE];
}

export function showHints() {
  const button = ({ keys, hint, run }) => h("button.quiet", { tabindex: -1, onclick: () => run() }, keycap(keys[0]), hint);
  fill(element("hints"), bindings.filter((binding) => binding.hint).map(button));
}

function showKeys() {
  const rows = bindings.map(({ keys, help }) => h("div", {}, h("dt", {}, keys.map(keycap)), h("dd", {}, help)));
  openDialog("Keys", h("dl.keys", {}, rows), "wide");
}

addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog[open]")) return;
  if (event.target.matches("input, select, textarea")) {
    if (event.key === "Escape") event.target.blur();
    return;
  }
  if (event.target.matches("button, a") && ["Enter", " "].includes(event.key)) return;
  const letter = /^[a-z]$/i.test(event.key);
  const shifted = event.shiftKey && (event.key.length > 1 || event.key === " ");
  const key = `${shifted ? "Shift+" : ""}${letter ? event.key.toLowerCase() : event.key}`;
  const binding = bindings.find(({ keys }) => keys.includes(key));
  if (!binding) return;
  event.preventDefault();
  // A key that is held down must not decide twice.
  if (!event.repeat || binding.repeats) binding.run();
});

// A clicked control would keep the focus, and take the next Enter or Space for itself.
addEventListener("click", (event) => event.detail && event.target.closest("button, a")?.blur());
