// The note screen: chapters, text and codes side by side, and what each key does there.

import { chapterList, orderChapters } from "./chapters.js";
import { call } from "./client.js";
import { buttons, codeList, orderCodes, problemList } from "./codes.js";
import { Desk } from "./desk.js";
import { ask, openDialog } from "./dialogs.js";
import { clamp, classes, fill, h, table } from "./dom.js";
import { finder } from "./finder.js";
import { pickCode } from "./picker.js";
import { STATUSES, takeBack } from "./queue.js";
import { Reader } from "./reader.js";
import { go, say, session, warn } from "./shell.js";

// Two presses of the finish key this close together are a slip, and would finish a note unread.
const SLIP_MILLISECONDS = 500;
let lastFinish = -Infinity;

export const noteScreen = async (key) => new NoteScreen(await Desk.open(key));

class NoteScreen {
  column = "codes";
  passage = 0;
  busy = false;
  parts = {
    heading: h("div.heading"),
    notice: h("div.notices"),
    selection: h("div.selection"),
    chapters: h("div.list"),
    codes: h("div.list"),
    problems: h("div.problems", { role: "alert" }),
    finish: h("div.finish"),
  };

  constructor(desk) {
    this.desk = desk;
    desk.onChange = () => this.draw();
    this.cursor = { codes: this.ids("codes")[0], chapters: this.ids("chapters")[0] };
    this.reader = new Reader(this.note, { onPick: (at) => this.pick(at), onSelect: () => this.drawSelection() });
    this.finder = finder(this.reader);
    const { heading, notice, selection, chapters, codes, problems, finish } = this.parts;
    this.element = h(
      "section.note",
      { "data-key": this.note.key },
      h("aside.chapters", { "aria-label": "Chapters" }, chapters),
      h("article", {}, h("header", {}, heading, this.finder.element), notice, this.reader.element, selection),
      h("aside.codes", { "aria-label": "Codes" }, codes, problems, finish),
    );
    this.keys = this.bindings().map((binding) => ({ ...binding, run: () => this.busy || binding.run() }));
  }

  get note() {
    return this.desk.note;
  }

  get code() {
    return this.note.codes.find((item) => item.code === this.cursor.codes);
  }

  get chapter() {
    return this.note.chapters.find((chapter) => chapter.number === this.cursor.chapters);
  }

  ids(column = this.column) {
    if (column === "codes") return orderCodes(this.note).map((item) => item.code);
    return orderChapters(this.note).map((chapter) => chapter.number);
  }

  /** The evidence of the current code, or the entities of the current chapter. */
  passages() {
    if (this.column === "codes") return this.code?.evidence ?? [];
    return this.chapter.entities.map(({ start, end }) => [start, end]);
  }

  shown() {
    session.lastOpened = this.note.key;
    this.draw();
    const left = session.lastLeft;
    if (!left?.undo || left.key !== this.note.key) return;
    session.lastLeft = null;
    if (left.revision === this.note.revision) this.desk.decide({ kind: "undo" });
    else warn("The note has changed since you left it, so nothing was undone.");
  }

  draw() {
    const { note, parts, column, cursor } = this;
    if (!this.code) cursor.codes = this.ids("codes")[0];
    if (!this.chapter) cursor.chapters = this.ids("chapters")[0];
    const facts = [note.patient && `Patient ${note.patient}`, note.admission && `Admission ${note.admission}`];
    fill(
      parts.heading,
      h("h1", { title: note.id }, note.id),
      h("span", { class: `state ${note.status}` }, STATUSES[note.status]),
      h("span.muted", {}, facts.filter(Boolean).join(" · ")),
    );
    const notices = [note.also_open && `${note.also_open} has this note open too.`, note.comment && `Held: ${note.comment}`];
    fill(parts.notice, notices.filter(Boolean).map((text) => h("p", {}, text)));
    const judging = [["Accept", () => this.judge(true)], ["Reject", () => this.judge(false)]];
    fill(
      parts.chapters,
      chapterList(note, column === "chapters" && cursor.chapters, {
        choose: (number) => this.choose("chapters", number),
        commands: () => judging,
        quote: this.reader.slice,
      }),
    );
    fill(
      parts.codes,
      codeList(note, column === "codes" && cursor.codes, {
        choose: (code) => this.choose("codes", code),
        commands: (item) => [...judging, ["Swap", () => this.swap()], !item.principal && ["Principal", () => this.makePrincipal()]],
      }),
    );
    for (const row of parts.codes.querySelectorAll(".item")) {
      const item = note.codes.find(({ code }) => code === row.dataset.code);
      row.classList.toggle("related", column === "chapters" && item.chapter === cursor.chapters);
    }
    fill(parts.problems, problemList(note));
    const finished = note.status === "finished";
    fill(
      parts.finish,
      h("button", { onclick: () => this.add() }, "Add code"),
      h("button", { onclick: () => this.undo(), disabled: !note.can_undo && !session.lastLeft }, "Undo"),
      h("button", { class: classes({ primary: !finished }), onclick: () => this.finish() }, finished ? "Next note" : "Finish and next"),
    );
    const mark = (kind) => ([start, end]) => ({ start, end, kind });
    this.reader.draw([
      ...note.codes.filter((item) => item.assigned).flatMap((item) => item.evidence.map(mark("evidence"))),
      ...this.passages().map(mark("current")),
    ]);
    this.element.querySelector(".item.current")?.scrollIntoView({ block: "nearest" });
    this.drawSelection();
  }

  drawSelection() {
    const span = this.reader.selection;
    const commands = [["Add a code for it", () => this.add()], this.code && [`Evidence for ${this.code.code}`, () => this.attach()]];
    fill(this.parts.selection, span && [h("q", {}, this.reader.slice(...span)), buttons(commands)]);
  }

  choose(column, id, passage = 0) {
    this.column = column;
    this.cursor[column] = id ?? this.cursor[column];
    this.draw();
    const passages = this.passages();
    this.passage = passages.length ? passage % passages.length : 0;
    if (passages.length) this.reader.reveal(passages[this.passage][0]);
  }

  move(step) {
    const ids = this.ids();
    this.choose(this.column, ids[clamp(ids.indexOf(this.cursor[this.column]) + step, 0, ids.length - 1)]);
  }

  /** A click on evidence chooses its code; another click, the next code that shares it. */
  pick(at) {
    const owners = orderCodes(this.note).filter((item) => item.evidence.some(([start, end]) => start <= at && at < end));
    if (!owners.length) return;
    const next = owners[(owners.indexOf(this.code) + 1) % owners.length];
    this.choose("codes", next.code, next.evidence.findIndex(([start, end]) => start <= at && at < end));
  }

  judge(yes) {
    if (this.column === "chapters") {
      const { number, coded, entities } = this.chapter;
      this.desk.decide({ kind: "chapter", number, applies: yes });
      const candidates = orderCodes(this.note).filter((item) => item.chapter === number);
      if (!yes || coded) return this.move(1);
      // The chapter needs a code: one of its candidates, or else one for its heaviest entity.
      if (candidates.length) return this.choose("codes", candidates[0].code);
      const [heaviest] = entities.toSorted((a, b) => b.weight - a.weight);
      if (heaviest && !this.reader.selection) this.reader.select([heaviest.start, heaviest.end]);
      return this.add();
    }
    if (!this.code) return;
    const { code } = this.code;
    const rest = orderCodes(this.note).slice(this.ids().indexOf(code) + 1);
    this.desk.decide({ kind: yes ? "accept" : "reject", code });
    this.choose("codes", rest.find((item) => item.verdict !== false)?.code);
  }

  /** Runs a command on the current code, which must be in sight. */
  onCode(run) {
    if (this.column === "codes" && this.code) return run(this.code);
    say("Choose a code first");
  }

  makePrincipal() {
    this.onCode(({ code }) => this.desk.decide({ kind: "principal", code }));
  }

  swap() {
    this.onCode(async ({ code, description }) => {
      const to = await pickCode(this.note.key, { title: `Swap ${code}`, detail: description, replacing: code });
      if (to) this.assign({ kind: "swap", code, to }, to);
    });
  }

  async add() {
    this.reader.takeBrowserSelection();
    const evidence = this.reader.selection;
    const query = evidence ? this.reader.slice(...evidence).replace(/\s+/g, " ") : "";
    const code = await pickCode(this.note.key, { title: "Add a code", detail: query && `Evidence: “${query}”`, query });
    if (code) this.assign({ kind: "accept", code, evidence }, code);
  }

  attach() {
    this.reader.takeBrowserSelection();
    const evidence = this.reader.selection;
    if (!evidence || !this.code) return say("Select a passage and choose a code first");
    this.assign({ kind: "accept", code: this.code.code, evidence }, this.code.code);
  }

  /** Keys do nothing until the cursor is on the new code, or they would act on the old one. */
  assign(action, code) {
    return this.exclusively(async () => {
      if (!(await this.desk.decide(action))) return;
      if (action.evidence) this.reader.select(null);
      this.choose("codes", code);
    });
  }

  undo() {
    if (session.lastLeft && session.lastLeft.key !== this.note.key) return go(takeBack());
    this.desk.decide({ kind: "undo" });
  }

  async exclusively(work) {
    if (this.busy) return;
    this.busy = true;
    try {
      await work();
    } finally {
      this.busy = false;
    }
  }

  finish() {
    if (performance.now() - lastFinish < SLIP_MILLISECONDS) return;
    return this.exclusively(async () => {
      if (!(await this.desk.settled())) return;
      const { status, problems } = this.note;
      if (status === "finished") return this.advance(1);
      const blocking = problems.find((problem) => problem.blocks);
      if (blocking) return warn(blocking.message);
      const overrule = problems.length > 0;
      const question = { title: "Finish in spite of this?", text: problemList(this.note), button: "Finish anyway" };
      if (overrule && (await ask(question)) === null) return;
      lastFinish = performance.now();
      await this.leave({ kind: "finish", overrule });
    });
  }

  hold() {
    return this.exclusively(async () => {
      const field = { maxlength: 1000, value: this.note.comment, "aria-label": "Reason" };
      const text = "It leaves the queue until someone opens it again. What is it waiting for?";
      const comment = await ask({ title: "Put on hold", text, field, button: "Hold" });
      if (comment !== null) await this.leave({ kind: "hold", comment });
    });
  }

  async leave(action) {
    if (!(await this.desk.decide(action))) return;
    session.lastLeft = { key: this.note.key, revision: this.note.revision };
    await this.advance(1);
  }

  async advance(step) {
    const { key } = await call(`api/notes/${this.note.key}/next`, { who: session.name, filters: session.filters, step });
    if (this.element.isConnected) go(key ? `note/${key}` : "queue");
  }

  skip(step) {
    return this.exclusively(async () => {
      if (!(await this.desk.settled())) return;
      session.lastLeft = null;
      await this.advance(step);
    });
  }

  showHistory() {
    const row = ({ at, who, label, undone }) =>
      h("tr", { class: classes({ undone }) }, [new Date(at).toLocaleString(), who, label].map((text) => h("td", {}, text)));
    const { history, pipeline } = this.note;
    const decisions = history.length ? table(["When", "Who", "Decision"], history.map(row)) : h("p.empty", {}, "No decisions yet.");
    openDialog("History", [h("p.detail", {}, `Suggested by ${pipeline}`), decisions], "wide");
  }

  bindings() {
    const { reader } = this;
    return [
      { keys: ["j", "ArrowDown"], help: "Down", repeats: true, run: () => this.move(1) },
      { keys: ["k", "ArrowUp"], help: "Up", repeats: true, run: () => this.move(-1) },
      { keys: ["ArrowLeft"], help: "To the chapters", hint: "Chapters", run: () => this.choose("chapters") },
      { keys: ["ArrowRight"], help: "To the codes", hint: "Codes", run: () => this.choose("codes") },
      { keys: ["y"], help: "Accept the code or chapter", hint: "Accept", run: () => this.judge(true) },
      { keys: ["x"], help: "Reject the code or chapter", hint: "Reject", run: () => this.judge(false) },
      { keys: ["s"], help: "Swap the code for a sibling", hint: "Swap", run: () => this.swap() },
      { keys: ["a"], help: "Add a code; the selection is its evidence", hint: "Add", run: () => this.add() },
      { keys: ["p"], help: "Make it the principal diagnosis", hint: "Principal", run: () => this.makePrincipal() },
      { keys: ["u"], help: "Undo, even the last note's finish", hint: "Undo", run: () => this.undo() },
      { keys: ["f"], help: "Finish, and open the next note", hint: "Finish", run: () => this.finish() },
      { keys: ["h"], help: "Put on hold, with a reason", hint: "Hold", run: () => this.hold() },
      { keys: ["n"], help: "Skip to the next note", hint: "Skip", run: () => this.skip(1) },
      { keys: ["b"], help: "Back to the note before", run: () => this.skip(-1) },
      { keys: ["e"], help: "Scroll to the next evidence", run: () => this.choose(this.column, null, this.passage + 1) },
      { keys: [" ", "PageDown"], help: "Scroll the note down", repeats: true, run: () => reader.scroll(1) },
      { keys: ["PageUp", "Shift+ "], help: "Scroll the note up", repeats: true, run: () => reader.scroll(-1) },
      { keys: ["/"], help: "Find and select words; ↓ for the next match", hint: "Find", run: this.finder.focus },
      { keys: ["Shift+ArrowRight"], help: "Select the next word too", repeats: true, run: () => reader.grow(1) },
      { keys: ["Shift+ArrowLeft"], help: "Select the word before too", repeats: true, run: () => reader.grow(-1) },
      { keys: ["v"], help: "Add the selection to the code's evidence", run: () => this.attach() },
      { keys: ["l"], help: "History of the note", hint: "History", run: () => this.showHistory() },
      { keys: ["Escape"], help: "Clear the selection, or go to the queue", run: () => (reader.selection ? reader.select(null) : go("queue")) },
    ];
  }
}
