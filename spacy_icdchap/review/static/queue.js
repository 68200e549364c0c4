// The queue: filters, search, and a page of notes with the most doubtful on top.

import { call } from "./client.js";
import { clamp, classes, count, debounce, fill, h, number, table } from "./dom.js";
import { chapterName, go, session, showProgress } from "./shell.js";

const PAGE = 50;
export const STATUSES = { new: "New", started: "Started", held: "On hold", finished: "Finished" };
let offset = 0;

export async function queueScreen() {
  const { filters } = session;
  const list = h("div.rows");
  const pager = h("div.pager");
  let page = { notes: [], total: 0 };
  let cursor = 0;
  let loads = 0;

  async function load(from, at = 0) {
    const mine = ++loads;
    const found = await call("api/queue", { who: session.name, filters, offset: from, limit: PAGE });
    if (mine !== loads) return;
    if (from && !found.notes.length) return load(0);
    [page, offset] = [found, from];
    cursor = clamp(at, 0, page.notes.length - 1);
    showProgress(page.progress);
    draw();
  }

  function draw() {
    const headings = ["Note", "Patient", "Chapters in doubt", "Codes", "Status"];
    fill(list, page.total ? table(headings, page.notes.map(row)) : h("p.empty", {}, whyEmpty()));
    const range = page.total > PAGE && `${number(offset + 1)}–${number(offset + page.notes.length)} of `;
    const button = (step, label) => h("button", { disabled: !canTurn(step), onclick: () => turn(step) }, label);
    fill(pager, h("span", {}, range, count(page.total, "note")), range && [button(-1, "Previous"), button(1, "Next")]);
    reveal();
  }

  function whyEmpty() {
    const narrowed = filters.chapter || filters.band || filters.code || filters.search;
    if (narrowed || filters.status !== "open") return "No note matches. Try another status, or fewer filters.";
    return page.progress.held ? `Nothing is left but ${count(page.progress.held, "note")} on hold.` : "Every note is finished.";
  }

  function row(note, at) {
    const doubts = note.in_review.map((n) => h("span.tag.review", { title: chapterName(n) }, `${n} ${chapterName(n)}`));
    return h(
      "tr",
      { class: classes({ current: at === cursor }), onclick: () => open(note) },
      h("td.id", { title: note.id }, note.id),
      h("td.muted", {}, note.patient),
      h("td", {}, doubts.slice(0, 3), doubts.length > 3 && h("span.muted", {}, `+${doubts.length - 3}`)),
      h("td.code", {}, note.codes.join("  ")),
      h("td", {}, h("span", { class: `state ${note.status}` }, note.also_open ? `With ${note.also_open}` : STATUSES[note.status])),
    );
  }

  const reveal = () => list.querySelector(".current")?.scrollIntoView({ block: "nearest" });
  const canTurn = (step) => offset + step * PAGE >= 0 && offset + step * PAGE < page.total;
  const turn = (step, at = 0) => canTurn(step) && load(offset + step * PAGE, at);
  const refilter = debounce(() => load(0), 150);

  function open(note = page.notes[cursor]) {
    if (!note) return;
    session.lastLeft = null;
    go(`note/${note.key}`);
  }

  function move(step) {
    if (!page.notes[cursor + step]) return turn(step, step > 0 ? 0 : PAGE);
    cursor += step;
    draw();
  }

  function input(name, placeholder, maxlength) {
    const oninput = ({ target }) => {
      filters[name] = target.value;
      refilter();
    };
    const attributes = { name, placeholder, maxlength, oninput, value: filters[name], "aria-label": placeholder };
    return h("input", { type: "search", autocomplete: "off", spellcheck: "false", ...attributes });
  }

  function select(name, options, parse = String) {
    const onchange = ({ target }) => {
      filters[name] = target.value ? parse(target.value) : null;
      load(0);
    };
    const option = ([value, label]) => h("option", { value, selected: String(filters[name] ?? "") === String(value) }, label);
    return h("select", { name, onchange, "aria-label": name }, options.map(option));
  }

  async function leaveFilters(event) {
    const typing = event.target.matches("input");
    if (!typing || !["Enter", "ArrowDown"].includes(event.key)) return;
    event.preventDefault();
    await refilter.flush();
    event.target.blur();
  }

  const search = input("search", "Search by id or text", 200);
  const chapters = session.chapters.map((chapter) => [chapter.number, `${chapter.number} ${chapterName(chapter.number)}`]);
  const controls = h(
    "div.filters",
    { onkeydown: leaveFilters },
    search,
    input("code", "Code", 32),
    select("chapter", [["", "Any chapter"], ...chapters], Number),
    select("band", [["", "Any band"], ["review", "Review"], ["accept", "Accept"], ["reject", "Reject"]]),
    select("status", [["open", "To do"], ...Object.entries(STATUSES), ["", "Any status"]]),
    pager,
  );

  await load(offset);
  const last = page.notes.findIndex((note) => note.key === session.lastOpened);
  cursor = Math.max(0, last >= 0 ? last : page.notes.findIndex((note) => !note.also_open));
  return {
    element: h("section.queue", {}, controls, list),
    shown: draw,
    keys: [
      { keys: ["Enter"], help: "Open the note", hint: "Open", run: open },
      { keys: ["j", "ArrowDown"], help: "Down", hint: "Down", repeats: true, run: () => move(1) },
      { keys: ["k", "ArrowUp"], help: "Up", hint: "Up", repeats: true, run: () => move(-1) },
      { keys: ["ArrowRight"], help: "Next page", run: () => turn(1) },
      { keys: ["ArrowLeft"], help: "Previous page", run: () => turn(-1) },
      { keys: ["/"], help: "Search; Tab goes on to the filters, Esc back to the list", hint: "Search", run: () => search.select() },
      { keys: ["u"], help: "Take back the last finish or hold", run: () => session.lastLeft && go(takeBack()) },
    ],
  };
}

/** The address of the note that was just left, which will undo its last decision on opening. */
export function takeBack() {
  session.lastLeft.undo = true;
  return `note/${session.lastLeft.key}`;
}
