// The list of a note's chapters: their entities and weights, and where each sum falls among the bands.

import { buttons } from "./codes.js";
import { clamp, classes, h, percent } from "./dom.js";
import { chapterName, session } from "./shell.js";

const SHOWN_ENTITIES = 3;
const GROUPS = [
  ["Chapters in doubt", (chapter) => chapter.band === "review"],
  ["Likely chapters", (chapter) => chapter.band === "accept"],
  ["Unlikely chapters", (chapter) => chapter.band === "reject"],
];
const fixed = (value) => value.toFixed(2);

export function orderChapters(note) {
  // An unlikely chapter that has a code deserves a look, so it leads its group.
  const rank = (chapter) => Number(chapter.band === "reject" && !chapter.coded);
  return GROUPS.flatMap(([, belongs]) => note.chapters.filter(belongs).sort((a, b) => rank(a) - rank(b)));
}

export function chapterList(note, current, { choose, commands, quote }) {
  const ordered = orderChapters(note);

  function row(chapter) {
    const isCurrent = chapter.number === current;
    const { title, first, last } = session.chapters[chapter.number - 1];
    const detailed = isCurrent || chapter.band !== "reject";
    const state = { current: isCurrent, rejected: chapter.verdict === false, faint: !detailed && !chapter.coded };
    const sign = chapter.verdict === null ? (chapter.coded ? "●" : "○") : chapter.verdict ? "✓" : "✕";
    const edges = `Review from ${fixed(chapter.reject_below)}, accept from ${fixed(chapter.accept_from)}`;
    return h(
      "li.item",
      { class: classes(state), "data-chapter": chapter.number, "aria-current": isCurrent && "true", onclick: () => choose(chapter.number) },
      h("span.sign", { class: classes({ yes: chapter.verdict }), title: chapter.coded ? "Has a code" : "Has no code" }, sign),
      h("span.name", { title: `${title} (${first}–${last})` }, h("b", {}, chapter.number), isCurrent ? title : chapterName(chapter.number)),
      detailed && h("span.score", { title: "The sum of the weights" }, fixed(chapter.sum)),
      detailed && h("div.more", {}, gauge(chapter, edges), entities(chapter, isCurrent)),
      isCurrent &&
        h("div.more", {}, h("p.muted", {}, `${percent(chapter.probability)} likely. ${edges}.`), buttons(commands(chapter))),
    );
  }

  function entities(chapter, all) {
    const heaviest = chapter.entities.toSorted((a, b) => b.weight - a.weight);
    const shown = all ? heaviest : heaviest.slice(0, SHOWN_ENTITIES);
    const entity = ({ start, end, weight }) => h("span.entity", {}, h("span", {}, quote(start, end)), h("i", {}, fixed(weight)));
    const rest = heaviest.length - shown.length;
    return h("div.entities", {}, shown.map(entity), rest > 0 && h("span.muted", {}, `+${rest}`));
  }

  return GROUPS.map(([title, belongs]) => {
    const items = ordered.filter(belongs);
    return items.length > 0 && [h("h3", {}, title, h("span.muted", {}, items.length)), h("ul", {}, items.map(row))];
  });
}

/** Each band takes a third of the bar, so that all gauges read alike whatever the chapter's scale. */
function gauge(chapter, edges) {
  const { sum, band, reject_below: low, accept_from: high } = chapter;
  const ranges = { reject: [0, low], review: [low, high], accept: [high, high + Math.max(2 * high, 1)] };
  const [from, to] = ranges[band];
  const within = clamp((sum - from) / (to - from || 1), 0.06, 0.94);
  const left = `${((Object.keys(ranges).indexOf(band) + within) / 3) * 100}%`;
  const label = `Sum ${fixed(sum)}, in the ${band} band. ${edges}`;
  const parts = Object.keys(ranges).map((name) => h("span", { class: name }));
  return h("div.gauge", { role: "img", title: label, "aria-label": label }, parts, h("i", { style: { left } }));
}
