// Progress, agreement with the pipeline, and how much review it takes to catch its errors.

import { call } from "./client.js";
import { count, h, number, percent, svg, table } from "./dom.js";
import { chapterName, showProgress } from "./shell.js";

const CURVES = { codes: "Notes with a wrong or missing code", chapters: "Notes with a wrong chapter" };

export async function summaryScreen() {
  const summary = await call("api/summary");
  const { progress, codes } = summary;
  showProgress(progress);
  const figure = (value, name, detail) => h("div.card", {}, h("strong", {}, value), h("span", {}, name), h("p.muted", {}, detail));
  const left = progress.new + progress.started;
  const figures = h(
    "div.figures",
    {},
    figure(number(progress.finished), "finished", summary.coders.map(([who, notes]) => `${number(notes)} by ${who}`).join(", ")),
    figure(number(left), "to do", `${number(summary.in_review)} in a review band; ${number(progress.held)} more on hold`),
    figure(percent(summary.unchanged, progress.finished), "needed no change", `${number(summary.unchanged)} of ${count(progress.finished, "finished note")}`),
    figure(percent(codes.kept, codes.kept + codes.removed), "of suggested codes kept", `${number(codes.kept)} kept, ${number(codes.removed)} removed, ${number(codes.added)} added`),
  );
  const details = progress.finished
    ? h("div.details", {}, agreement(summary.chapters), errors(summary))
    : h("p.empty", {}, "Agreement and error rates appear once a note is finished.");
  return page(figures, details);
}

/** A screen that scrolls, and takes the focus so that the arrow keys scroll it. */
export function page(...content) {
  const element = h("section.page", { tabindex: -1 }, content);
  return { element, shown: () => element.focus() };
}

function agreement(chapters) {
  const row = ({ number: chapter, both, pipeline_only: extra, coder_only: missed, caught }) => {
    const cells = [percent(both, both + extra + missed), number(both), number(extra), number(missed), percent(caught, extra + missed)];
    return h("tr", {}, h("td", {}, h("b", {}, chapter), chapterName(chapter)), cells.map((cell) => h("td", {}, cell)));
  };
  return h(
    "div.card.agreement",
    {},
    h("h2", {}, "Agreement by chapter"),
    table(["Chapter", "Agreed", "Both", "Pipeline only", "Coder only", "Flagged"], chapters.map(row)),
    h("p.muted", {}, "Agreed: of the finished notes where either gave the chapter. Flagged: the disagreements that fell in the review band."),
  );
}

function errors({ curves, progress }) {
  const partial = progress.finished < progress.total && " Doubtful notes are finished first, so the rest may have fewer errors.";
  return h(
    "div.card",
    {},
    h("h2", {}, "Error rate against the share of notes reviewed"),
    plot(curves),
    h(
      "p.legend",
      {},
      Object.entries(CURVES).map(([name, label]) => h("span", { class: name }, label)),
      h("span.random", {}, "In random order"),
    ),
    h("p.muted", {}, `The errors left if coders stop part way down the queue, from ${count(progress.finished, "finished note")}.`, partial),
  );
}

function plot(curves) {
  const [left, right, top, bottom] = [48, 520, 12, 250];
  const worst = Math.max(...Object.values(curves).map((points) => points[0][1]));
  const most = [0.04, 0.1, 0.2, 0.4, 0.6, 0.8].find((limit) => worst <= limit) ?? 1;
  const x = (share) => left + share * (right - left);
  const y = (rate) => bottom - (rate / most) * (bottom - top);
  const line = (kind, points) => svg("polyline", { class: kind, points: points.map(([s, r]) => `${x(s)},${y(r)}`).join(" ") });
  const ticks = [0, 0.25, 0.5, 0.75, 1].map((at) => [
    line("grid", [[0, at * most], [1, at * most]]),
    svg("text", { x: left - 8, y: y(at * most) + 4, "text-anchor": "end" }, `${+(100 * at * most).toFixed(1)}%`),
    svg("text", { x: x(at), y: bottom + 18, "text-anchor": "middle" }, percent(at)),
  ]);
  return svg(
    "svg.plot",
    { viewBox: "0 0 540 292", role: "img", "aria-label": `The error rate falls from ${percent(worst)} to zero` },
    ticks,
    svg("text", { x: x(0.5), y: bottom + 38, "text-anchor": "middle" }, "Share of notes reviewed, most doubtful first"),
    Object.entries(curves).map(([name, points]) => [line("random", [points[0], points.at(-1)]), line(name, points)]),
  );
}
