// The list of a note's codes, and the problems with them.

import { classes, count, h, percent } from "./dom.js";

const GROUPS = [
  ["Assigned", (code) => code.assigned],
  ["To consider", (code) => !code.assigned && code.verdict !== false],
  ["Rejected", (code) => !code.assigned && code.verdict === false],
];

/** In the order shown: the principal diagnosis, the other assigned codes, those to consider, the rejected. */
export function orderCodes(note) {
  return GROUPS.flatMap(([, belongs]) => note.codes.filter(belongs).sort((a, b) => b.principal - a.principal));
}

export function problemList(note) {
  return note.problems.map(({ message, blocks }) => h("p.problem", { class: classes({ blocks }) }, message));
}

/** `commands` are the buttons of the current row, as `[label, run]`. */
export function codeList(note, current, { choose, commands }) {
  const troubled = new Set(note.problems.flatMap((problem) => problem.codes));
  const ordered = orderCodes(note);

  function row(item) {
    const isCurrent = item.code === current;
    const state = { current: isCurrent, rejected: item.verdict === false, troubled: troubled.has(item.code) };
    const sign = item.assigned ? (item.verdict ? "✓" : "●") : item.verdict === false ? "✕" : "○";
    return h(
      "li.item",
      { class: classes(state), "data-code": item.code, "aria-current": isCurrent && "true", onclick: () => choose(item.code) },
      h("span.sign", { class: classes({ yes: item.assigned && item.verdict }), "aria-hidden": "true" }, sign),
      h("span.code", {}, item.code),
      h("span.name", {}, item.description, " ", item.principal && h("span.tag.principal", {}, "Principal")),
      h("span.score", { title: "The pipeline's probability" }, item.score === null ? "added" : percent(Math.min(item.score, 0.99))),
      isCurrent && h("div.more", {}, h("p.muted", {}, facts(item)), buttons(commands(item))),
    );
  }

  return GROUPS.map(([title, belongs], at) => {
    const items = ordered.filter(belongs);
    if (at && !items.length) return null;
    const rows = items.length ? h("ul", {}, items.map(row)) : h("p.empty", {}, "No codes. Press a to add one.");
    return [h("h3", {}, title, h("span.muted", {}, items.length)), rows];
  });
}

function facts(item) {
  const rule = item.rule && `${item.suggested ? "added" : "withheld"} by rule: ${item.rule}`;
  const evidence = item.evidence.length ? count(item.evidence.length, "passage") : "no evidence";
  return [item.chapter ? `Chapter ${item.chapter}` : "Procedure", evidence, rule].filter(Boolean).join(" · ");
}

export function buttons(commands) {
  const button = ([label, run]) => {
    const onclick = (event) => {
      event.stopPropagation();
      run();
    };
    return h("button", { tabindex: -1, onclick, onmousedown: (event) => event.preventDefault() }, label);
  };
  return h("div.buttons", {}, commands.filter(Boolean).map(button));
}
