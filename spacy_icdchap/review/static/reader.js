// The note's text, with its sections and marks, and the passage that the coder has selected in it.
// Offsets count code points, as the server's do. JavaScript's own count an emoji as two.

import { fill, h } from "./dom.js";

const LONGEST_GAP = 30;
const length = (text) => Array.from(text).length;
const isSpace = (character) => /\s/.test(character);

export class Reader {
  selection = null;
  #marks = [];

  /** `onPick` gets the offset of a click; `onSelect` is called when the selection changes. */
  constructor(note, { onPick, onSelect }) {
    // A lone carriage return would not break the line.
    this.text = note.text.replace(/\r(?!\n)/g, "\n");
    this.characters = Array.from(this.text);
    this.sections = note.sections.map((section) => this.#section(...section));
    this.mentions = note.mentions.map(([start, end, kind], at) => {
      // A run such as "no cough, fever or chills" gets one tag, at its end.
      const [next, , nextKind] = note.mentions[at + 1] ?? [];
      const runsOn = nextKind === kind && next - end < LONGEST_GAP && !/[.;\n]/.test(this.slice(end, next));
      return { start, end, kind, tag: runsOn ? null : kind };
    });
    this.onSelect = onSelect;
    this.body = h("div.note-text", { translate: "no" });
    this.element = h("div.reader", { tabindex: -1 }, this.body);
    this.element.addEventListener("mouseup", ({ target }) => {
      this.takeBrowserSelection();
      if (getSelection().isCollapsed) {
        this.select(null);
        if (target.dataset.start) onPick(Number(target.dataset.start));
      }
    });
  }

  slice = (start, end) => this.characters.slice(start, end).join("");

  /** A section's heading is set in bold. Its normalised name is shown only where the heading does not say it. */
  #section(start, body, label) {
    const name = label.replaceAll("_", " ");
    const heading = this.slice(start, body).toLowerCase();
    const said = ["preamble", "other"].includes(name) || name.split(" ").some((word) => heading.includes(word.slice(0, 6)));
    return { start, end: body, kind: "title", name, label: said ? null : name };
  }

  /** `marks` are `{start, end, kind}`, and may overlap. */
  draw(marks = this.#marks) {
    this.takeBrowserSelection();
    this.#marks = marks;
    const selected = this.selection ? [{ start: this.selection[0], end: this.selection[1], kind: "selected" }] : [];
    const waiting = [...this.sections, ...this.mentions, ...marks, ...selected].sort((a, b) => b.start - a.start);
    const sections = new Map(this.sections.map(({ start, name, label }) => [start, { "aria-label": name, "data-label": label }]));
    const edges = new Set([0, this.characters.length, ...waiting.flatMap((m) => [m.start, m.end])]);
    const cuts = [...edges].sort((a, b) => a - b);
    const blocks = [];
    let open = [];
    for (let at = 0; at + 1 < cuts.length; at++) {
      const [start, end] = [cuts[at], cuts[at + 1]];
      if (!at || sections.has(start)) blocks.push(h("section", sections.get(start)));
      while (waiting.at(-1)?.start <= start) open.push(waiting.pop());
      open = open.filter((mark) => mark.end > start);
      blocks.at(-1).append(this.#piece(start, end, open));
    }
    fill(this.body, blocks.length ? blocks : h("p.empty", {}, "This note is empty."));
  }

  #piece(start, end, marks) {
    if (!marks.length) return this.slice(start, end);
    const tagged = marks.filter((mark) => mark.tag);
    const last = tagged.length && tagged.every((mark) => mark.end === end);
    const attributes = { class: [...new Set(marks.map((mark) => mark.kind))].join(" "), "data-start": start };
    return h("mark", { ...attributes, "data-tag": last ? tagged[0].tag : null }, this.slice(start, end));
  }

  /** Scrolls only if the passage is out of comfortable sight. */
  reveal(start) {
    const mark = this.body.querySelector(`[data-start="${start}"]`);
    if (!mark) return;
    const [box, frame] = [mark.getBoundingClientRect(), this.element.getBoundingClientRect()];
    if (box.top < frame.top + 24 || box.bottom > frame.bottom - 48) mark.scrollIntoView({ block: "center" });
  }

  scroll(pages) {
    this.element.scrollBy({ top: pages * this.element.clientHeight * 0.8 });
  }

  #browserRange() {
    const range = !getSelection().isCollapsed && getSelection().getRangeAt(0);
    return range && range.intersectsNode(this.body) ? range : null;
  }

  takeBrowserSelection() {
    const range = this.#browserRange();
    if (!range) return;
    const offset = (node, at, outside) => {
      if (!this.body.contains(node)) return outside;
      const before = new Range();
      before.setStart(this.body, 0);
      before.setEnd(node, at);
      return length(before.toString());
    };
    let start = offset(range.startContainer, range.startOffset, 0);
    let end = Math.min(offset(range.endContainer, range.endOffset, Infinity), this.characters.length);
    while (start < end && isSpace(this.characters[start])) start++;
    while (start < end && isSpace(this.characters[end - 1])) end--;
    this.selection = start < end ? [start, end] : null;
    this.onSelect();
  }

  select(span) {
    if (!span && !this.selection) return;
    if (this.#browserRange()) getSelection().removeAllRanges();
    this.selection = span;
    this.draw();
    if (span) this.reveal(span[0]);
    this.onSelect();
  }

  /** Takes in the next word, or for `step` -1 the one before. */
  grow(step) {
    if (!this.selection) return;
    const span = [...this.selection];
    const side = step > 0 ? 1 : 0;
    const ahead = () => this.characters[span[side] - 1 + side];
    const inWord = () => /[\p{L}\p{N}]/u.test(ahead() ?? "");
    while (ahead() !== undefined && !inWord()) span[side] += step;
    if (!inWord()) return;
    while (inWord()) span[side] += step;
    this.select(span);
  }

  /** Where the words occur, in any case and across line breaks. */
  find(query) {
    const words = query.trim().split(/\s+/).map((word) => word.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&"));
    if (!words[0]) return [];
    let [index, start] = [0, 0];
    return Array.from(this.text.matchAll(new RegExp(words.join("\\s+"), "giu")), (match) => {
      start += length(this.text.slice(index, match.index));
      index = match.index;
      return [start, start + length(match[0])];
    });
  }
}
